/* In these tables, "|" separates the arguments, and what lies between < and > must be masked. */
#include <glib.h>
#include <stdbool.h>

#include "check.h"
#include "drilltop/model/secrets.h"

/* The same whether or not it is known where the arguments end. */
static const char *const secrets[] = {
    "app|--password=<hunter2>|--port=5432|start",
    "app|--db-pass|<hunter2>|start",
    "app|-token|<hunter2>|-v",
    "app|--PASSWORD=<a>|--PassWord|<b>|--apiKey=<c>|--ACCESS_TOKEN|<d>|--password2=<e>",
    "app|--key=<a>|--secret|<b>|--api-keys=<c>|--client-secret-value|<d>|--pwd|<e>",
    "app|--password|<-dash1>|--token=<a=b&c;d,e>",
    "app|--auth|<-token>|<a>",
    "java|-Dfoo.secret=<a>|-Djavax.net.ssl.keyStorePassword=<b>|-Xmx1g|-storepass|<c>",
    "env|API_KEY=<a>|PGPASSWORD=<b>|SECRET_KEY_BASE=<c>|MYSQL_PWD=<d>|HOME=/root",
    "docker|run|-e|AWS_SECRET_ACCESS_KEY=<a/b+c>|--env=DB_PASS=<d>|nginx",
    "helm|--set|db.password=<a>|--set|user=bob,token=<b>,replicas=2",
    "mount|-o|username=bob,password=<a,b>,uid=1",
    "sh|-c|PGPASSWORD=<a> psql -h db; app --token <'b c'> --key=<\"d \\\" e\"> go",
    "sh|-c|app '--password=<a b>' \"--token\" <c> --secret \\\n  <d\\ e> go",
    "sh|-c|it's --password <a> go",
    "psql|postgres://<bob:pw>@db:5432/shop|https://<ghtoken>@example.org/a@b",
    "app|--url=redis://<:p@ss/w#rd>@cache|amqp://<u:12ab>@mq",
    "app|https://example.org/?a=1&token=<x>&b=2|https://example.org?X-Amz-Signature=<y>",
    "app|jdbc:mysql://db:3306/shop?user=bob&password=<a>&ssl=true|-v",
    "app|jdbc:sqlserver://db;user=sa;password=<a b>;encrypt=true|-v",
    "app|Server=db;Uid=sa;Pwd=<{a;b=c}>|-v",
    "app|--dsn=root:<a>@tcp(db)/shop|jdbc:<oracle:thin:scott/tiger>@db",
    "psql|host=db password=<'a b'> user=bob|host=db password = <c> user=bob",
    "curl|-H|Authorization: <Basic YTpi>|-H|X-Api-Key: <a>|-H|Cookie: <a=b; c=d>|-v",
    "sh|-c|curl -H 'Authorization: <Bearer a>' example.org",
    "curl|-d|{\"user\":\"bob\",\"password\": <\"a b\">,\"n\":1}",
    "curl|-u|<bob:a>|-sSu|<bob:b>|-u<bob:c>|--user|<bob:d>|--user=<bob:e>|example.org",
    "/usr/bin/mysql|-u|ldap|-p<a>|-P3306|shop",
    "sudo|mysqldump|-p<MyPassword>|shop",
    "redis-cli|-p|6379|-a|<a>|config|set|requirepass|<b>",
    "sshpass|-p|<a>|ssh|-p|22|host",
    "docker|login|-u|bob|-p|<a>",
    "openssl|rsa|-passin|pass:<a>",
    "psql|-c|ALTER USER bob PASSWORD <'a b'> VALID UNTIL 'infinity'",
    "mysql|-e|CREATE USER bob IDENTIFIED BY <'a'>",
    "gpg|--passphrase|<several words here>|--batch",
    "app|<ghp_0123456789abcdefghijklmn>",
    "worker: mail --token <a> [idle]",
    /* Cut short by a limit on the length. */
    "app|--password=<hun...>",
    "app|postgres://<bob:hun...>",
    "app|https://<ghtok...>",
    "sh|-c|app --token <'a b...>",
};

static const char *const secrets_with_spaces[] = {
    "app|--password|<a b --c>|start", "app|--token=<a b=c>|start", "env|API_KEY=<a b>|app",
    "curl|-u|<bob:a b>|example.org",  "mysql|-p<a b>|shop",
};

static const char *const harmless[] = {
    "app|--keyboard|us|--sort-key|name|--monkey=1|--bypass=cache|--tokenizer|bpe|--max-tokens=5",
    "app|--key-file|/etc/a.pem|--password-file=/run/pw|--token-ttl|60|--key-buffer-size=1G",
    "app|--no-password|shop|--password|--verbose|--password|-h|db|--auth-mode|peer",
    "app|--password",
    "app|--password=|--public-key=abc|--author|bob|--passive|on",
    "mysql|-p|shop",
    "ssh|-p|22|bob@host|mkdir|-p|dir",
    "app|http://example.org:8080/a@b?q=1|http://[::1]:80/|auth:8080|http://db:5432",
    "docker|run|-v|secret:/run/x|-u|1000:1000|nginx:1@sha256:abc",
    "env|PWD=/home/bob|passwd|bob",
    "postgres: bob shop 127.0.0.1(5432) idle in transaction",
    "sshd: bob@pts/0",
};

static char *replace(const char *text, const char *pattern, const char *replacement)
{
    g_autoptr(GRegex) regex = g_regex_new(pattern, G_REGEX_DOTALL, 0, NULL);
    return g_regex_replace_literal(regex, text, -1, 0, replacement, 0, NULL);
}

static void check(const char *row, bool joined_too)
{
    g_autofree char *typed = replace(row, "[<>]", "");
    g_autofree char *expected = g_strdelimit(replace(row, "<.*?>", "***"), "|", ' ');
    g_auto(GStrv) argv = g_strsplit(typed, "|", 0);
    g_autofree char *masked = secrets_mask_argv((const char *const *)argv);
    assert_string_equal(masked, expected);
    g_autofree char *twice = secrets_mask_line(masked);
    assert_string_equal(twice, expected);
    g_autofree char *joined = secrets_mask_line(g_strdelimit(typed, "|", ' '));
    assert_true((strcmp(joined, expected) == 0) == joined_too);
}

static void every_ordinary_spelling_is_masked(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(secrets); i++)
        check(secrets[i], true);
}

static void a_whole_argument_is_masked_where_its_end_is_known(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(secrets_with_spaces); i++)
        check(secrets_with_spaces[i], false);
}

static void harmless_arguments_stay_readable(G_GNUC_UNUSED void **state)
{
    for (size_t i = 0; i < G_N_ELEMENTS(harmless); i++)
        check(harmless[i], true);
}

static void no_neighbours_uncover_a_secret(G_GNUC_UNUSED void **state)
{
    static const char *const pieces[] = {"",      " ",   "'",     "\"",  "\\", "=",
                                         ":",     "://", "@",     "-p",  "-c", "curl",
                                         "mysql", "key", "--key", "***", ";",  "\xff"};
    g_autoptr(GRand) random = g_rand_new_with_seed(1);
    for (int round = 0; round < 20000; round++) {
        g_autoptr(GString) bytes = g_string_new("app");
        for (int i = 0; i < 12; i++) {
            if (g_rand_int_range(random, 0, 3) == 0)
                g_string_append_c(bytes, '\0');
            if (i == 6)
                g_string_append_len(bytes, "\0--password=a SECRET", sizeof "\0--password=a SECRET");
            g_string_append(bytes, pieces[g_rand_int_range(random, 0, G_N_ELEMENTS(pieces))]);
        }
        g_autofree char *masked = secrets_mask_cmdline(bytes->str, bytes->len);
        if (strstr(masked, "SECRET") != NULL)
            fail_msg("%s", masked);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_ordinary_spelling_is_masked),
        cmocka_unit_test(a_whole_argument_is_masked_where_its_end_is_known),
        cmocka_unit_test(harmless_arguments_stay_readable),
        cmocka_unit_test(no_neighbours_uncover_a_secret),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
