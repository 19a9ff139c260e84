#include "exits.h"

#include <errno.h>
#include <linux/acct.h>
#include <linux/genetlink.h>
#include <linux/taskstats.h>
#include <sys/socket.h>
#include <unistd.h>

#include "drilltop/base/cursor.h"

#define FIRST_USABLE_VERSION 12
#define SOCKET_BYTES (2 << 20)
#define MESSAGE_BYTES 4096
#define BRIEF_NS (2 * NS_PER_MS)
#define MAX_WAITING 32768

typedef struct {
    struct nlmsghdr header;
    struct genlmsghdr generic;
    uint8_t attributes[MESSAGE_BYTES];
} Message;

static bool send_request(const Exits *exits, uint16_t family, uint8_t command, uint16_t attribute,
                         const void *value, size_t size_bytes)
{
    const struct nlattr head = {(uint16_t)(sizeof head + size_bytes), attribute};
    Message message = {
        .header = {NLMSG_LENGTH(GENL_HDRLEN + head.nla_len), family, NLM_F_REQUEST},
        .generic = {.cmd = command, .version = 1},
    };
    if (size_bytes > sizeof message.attributes - sizeof head)
        return false;
    memcpy(message.attributes, &head, sizeof head);
    memcpy(message.attributes + sizeof head, value, size_bytes);
    return send(exits->fd, &message, message.header.nlmsg_len, 0) >= 0;
}

/* Any process may send to the socket, so only what the kernel sent has attributes. */
static bool receive(const Exits *exits, Message *message, Cursor *attributes)
{
    struct sockaddr_nl sender = {0};
    socklen_t sender_bytes = sizeof sender;
    const ssize_t got = recvfrom(exits->fd, message, sizeof *message, MSG_DONTWAIT,
                                 (struct sockaddr *)&sender, &sender_bytes);
    const ssize_t size_bytes = got - (ssize_t)offsetof(Message, attributes);
    const bool sound = size_bytes > 0 && sender.nl_pid == 0;
    *attributes =
        cursor_over(message->attributes,
                    sound && message->header.nlmsg_type != NLMSG_ERROR ? (size_t)size_bytes : 0);
    return got >= 0;
}

/* Empty where there is none. */
static Cursor find_attribute(Cursor attributes, uint16_t type)
{
    for (const uint8_t *bytes; (bytes = cursor_take(&attributes, sizeof(struct nlattr))) != NULL;) {
        struct nlattr head;
        memcpy(&head, bytes, sizeof head);
        const Cursor value = cursor_slice(&attributes, head.nla_len - sizeof head);
        if ((head.nla_type & NLA_TYPE_MASK) == type)
            return value;
        cursor_take(&attributes, (0U - head.nla_len) % NLA_ALIGNTO);
    }
    return cursor_over(NULL, 0);
}

static bool read_record(Cursor attributes, struct taskstats *record)
{
    const Cursor bytes =
        find_attribute(find_attribute(attributes, TASKSTATS_TYPE_AGGR_PID), TASKSTATS_TYPE_STATS);
    *record = (struct taskstats){0};
    memcpy(record, bytes.at, MIN(cursor_left(&bytes), sizeof *record));
    /* Version 15 alone put new fields among the old ones. */
    return record->version >= FIRST_USABLE_VERSION && record->version != 15;
}

/* The kernel answers before send() returns. */
static bool start_listening(Exits *exits)
{
    Message reply;
    Cursor attributes;
    if (!send_request(exits, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
                      TASKSTATS_GENL_NAME, sizeof TASKSTATS_GENL_NAME) ||
        !receive(exits, &reply, &attributes))
        return false;
    const Cursor family = find_attribute(attributes, CTRL_ATTR_FAMILY_ID);
    memcpy(&exits->family, family.at, MIN(cursor_left(&family), sizeof exits->family));

    const uint32_t pid = (uint32_t)getpid();
    struct taskstats own;
    g_autofree char *cpus = NULL;
    if (exits->family == 0 ||
        !send_request(exits, exits->family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_PID, &pid,
                      sizeof pid) ||
        !receive(exits, &reply, &attributes) || !read_record(attributes, &own) ||
        !g_file_get_contents("/sys/devices/system/cpu/possible", &cpus, NULL, NULL) ||
        !send_request(exits, exits->family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_REGISTER_CPUMASK,
                      cpus, strlen(cpus) + 1))
        return false;
    /* Success has no reply. An exit record that comes instead is from before the run. */
    if (receive(exits, &reply, &attributes) && reply.header.nlmsg_type == NLMSG_ERROR)
        return false;
    exits->cpus = g_steal_pointer(&cpus);
    return true;
}

Exits *exits_open(void)
{
    Exits *exits = g_new0(Exits, 1);
    exits->partial = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    exits->finished = g_array_new(false, false, sizeof(Exit));
    exits->fd = socket(AF_NETLINK, SOCK_RAW | SOCK_CLOEXEC, NETLINK_GENERIC);
    setsockopt(exits->fd, SOL_SOCKET, SO_RCVBUFFORCE, &(int){SOCKET_BYTES}, sizeof(int));
    if (start_listening(exits))
        return exits;
    exits_close(exits);
    return NULL;
}

void exits_close(Exits *exits)
{
    if (exits->cpus != NULL)
        send_request(exits, exits->family, TASKSTATS_CMD_GET, TASKSTATS_CMD_ATTR_DEREGISTER_CPUMASK,
                     exits->cpus, strlen(exits->cpus) + 1);
    if (exits->fd >= 0)
        close(exits->fd);
    g_hash_table_unref(exits->partial);
    g_array_unref(exits->finished);
    g_free(exits->cpus);
    g_free(exits);
}

static void add_thread(Exit *exit, const struct taskstats *record)
{
    /* The run time is updated only at a tick or a switch, which a brief thread may never see. */
    const uint64_t run_ns = record->cpu_run_virtual_total;
    const uint64_t ticked_ns = (record->ac_utime + record->ac_stime) * NS_PER_US;
    exit->totals[AMOUNT_CPU_NS] += run_ns >= BRIEF_NS ? run_ns : MAX(run_ns, ticked_ns);
    exit->totals[AMOUNT_MINOR_FAULTS] += record->ac_minflt;
    exit->totals[AMOUNT_MAJOR_FAULTS] += record->ac_majflt;
    exit->totals[AMOUNT_READ_BYTES] += record->read_bytes;
    exit->totals[AMOUNT_WRITTEN_BYTES] += record->write_bytes;
    exit->totals[AMOUNT_CANCELLED_BYTES] += record->cancelled_write_bytes;
    exit->peak_rss_bytes = MAX(exit->peak_rss_bytes, record->hiwater_rss * 1024);
    if (exit->threads++ == 0 || record->ac_pid == record->ac_tgid) {
        memcpy(exit->name, record->ac_comm, sizeof record->ac_comm);
        exit->uid = record->ac_uid;
        exit->forked = (record->ac_flag & AFORK) != 0;
    }
    exit->parent_pid = (int32_t)record->ac_ppid;
}

static void add_record(Exits *exits, const struct taskstats *record, uint64_t now_ns)
{
    void *const key = GUINT_TO_POINTER(record->ac_tgid);
    const uint64_t start_ns = now_ns - MIN(record->ac_tgetime * NS_PER_US, now_ns);
    Exit *exit = g_hash_table_lookup(exits->partial, key);
    /* A thread's record can come late, and must not count for a new process with that pid. */
    if (exit == NULL || exit->life.to_ns < start_ns) {
        if (g_hash_table_size(exits->partial) >= MAX_WAITING) {
            g_hash_table_remove_all(exits->partial);
            exits->overflow = true;
        }
        exit = g_new(Exit, 1);
        *exit = (Exit){.pid = (int32_t)record->ac_tgid, .life.from_ns = start_ns};
        g_hash_table_insert(exits->partial, key, exit);
    }
    exit->life = (TimeRange){MIN(exit->life.from_ns, start_ns), now_ns};
    add_thread(exit, record);
    if ((record->ac_flag & AGROUP) == 0)
        return;
    if (exits->finished->len < MAX_WAITING)
        g_array_append_val(exits->finished, *exit);
    else
        exits->overflow = true;
    g_hash_table_remove(exits->partial, key);
}

void exits_receive(Exits *exits)
{
    Message message;
    Cursor attributes;
    struct taskstats record;
    for (size_t i = 0; i < MAX_WAITING; i++) {
        if (!receive(exits, &message, &attributes)) {
            if (errno != ENOBUFS)
                return;
            exits->overflow = true;
        } else if (read_record(attributes, &record)) {
            add_record(exits, &record, clock_now_ns());
        }
    }
}

GArray *exits_take(Exits *exits)
{
    exits_receive(exits);
    GArray *taken = exits->finished;
    exits->finished = g_array_new(false, false, sizeof(Exit));
    return taken;
}
