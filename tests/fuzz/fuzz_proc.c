/*
 * The kernel's text files that drilltop reads by itself. The first byte chooses the readers. Every
 * file holds the rest: at first the part before a form feed, and at a second look the part after.
 */
#include <unistd.h>

#include "capture/offcpu/thread_snapshot.h"
#include "capture/processes/new_pids.h"
#include "capture/processes/process_stats.h"
#include "capture/tasks/procfs.h"
#include "counters/common/source.h"
#include "drilltop/image/regions.h"
#include "drilltop/query/processes.h"
#include "drilltop/sampler/event.h"
#include "fuzz.h"
#include "sampler/kernel/wakeups.h"
#include "sandbox.h"
#include "symbol/kernel_names.h"

/* Above the kernel's highest, so that a system call on it reaches no process. */
#define PID (1 << 23)

static void show(const char *text)
{
    sandbox_set_kernel_file(sandbox_put("kernel", text, strlen(text)));
}

/* The sources keep their files open, so the one that they see is rewritten in place. */
static void poll_sources(const char *first, const char *second)
{
    static const MetricSource *const sources[] = {&pressure_source, &cgroups_source, &disk_source,
                                                  &net_source, &tcp_source};
    for (size_t i = 0; i < G_N_ELEMENTS(sources); i++) {
        SourceContext context = source_context(sources[i], NS_PER_S, NULL);
        show(first);
        g_assert_true(source_open(&context));
        for (uint64_t look = 1; look <= 2; look++) {
            show(look == 1 ? first : second);
            source_poll(&context, look * NS_PER_S);
            for (guint j = 0; j < context.readings->len; j++)
                g_assert_false(g_array_index(context.readings, Reading, j).value < 0);
        }
        source_close(&context);
    }
}

static void read_task(const char *text)
{
    show(text);
    ProcStat stat;
    procfs_stat("/proc", PID, PID, &stat);
    procfs_process_of("/proc", PID);
    g_free(procfs_cgroup("/proc", PID, PID));
    g_free(cgroup_unit_name(text));

    g_autoptr(ThreadSnapshot) snapshot = g_new0(ThreadSnapshot, 1);
    snapshot->pid = snapshot->tid = PID;
    thread_snapshot_read_totals(snapshot);
    thread_snapshot_read_state(snapshot);
    thread_snapshot_read_stack(snapshot, 64);
}

/* The process's maps, and its status and stat once an address falls in anonymous code. */
static void read_mappings(const char *text, uint64_t address)
{
    show(text);
    g_autoptr(Spaces) spaces = spaces_new();
    const ImageAddress place = space_locate(spaces_find(spaces, PID), address);
    g_assert_true(address_range_holds(place.mapping, address) ||
                  image_module(place.image)->kind == MODULE_UNKNOWN);
    spaces_locate_data(spaces, PID, 1, address, address + 8192);
}

static void read_system(const char *first, const char *second, uint64_t address)
{
    g_autoptr(KernelNames) kernel = kernel_names_new("/proc");
    g_auto(NamingBuilder) builder;
    naming_builder_init(&builder);
    NewPids new_pids = {0};
    for (uint64_t look = 0; look < 2; look++) {
        show(look == 0 ? first : second);
        kernel_names_find(kernel, address, look * 2 * NS_PER_S, &builder);
        kernel_names_address(kernel, "schedule", 4, look * 2 * NS_PER_S);
        g_array_unref(new_pids_find(&new_pids, LIST_IF_NEEDED, 100));
    }
    new_pids_clear(&new_pids);
    WakeupEvent event;
    wakeups_parse(first, &event);
    cpu_list_has(first, 5);
}

/* Its stat and io files. The pid is ours, because the process's CPU clock is read first. */
static void read_usage(const char *first, const char *second)
{
    ProcessStats stats = {0};
    show(first);
    process_stats_read(&stats, getpid());
    const ProcessStats before = stats;
    show(second);
    process_stats_read(&stats, getpid());
    for (size_t i = 0; i < AMOUNT_COUNT; i++)
        g_assert_cmpuint(stats.totals[i], >=, before.totals[i]);
}

/* The first part is kallsyms, and the second a thread's stack file. */
static void read_kernel_stack(const char *first, const char *second)
{
    show(first);
    g_autoptr(KernelNames) kernel = kernel_names_new("/proc");
    g_auto(GStrv) lines = g_strsplit(second, "\n", -1);
    for (char **line = lines; *line != NULL; line++) {
        uint64_t offset;
        g_autofree char *function = thread_snapshot_parse_frame(*line, &offset);
        if (function != NULL)
            kernel_names_address(kernel, function, offset, 0);
    }
}

static void run(const char *bytes, size_t size_bytes)
{
    if (size_bytes == 0)
        return;
    const char *text = bytes + 1;
    g_autofree char *first = g_strndup(text, strcspn(text, "\f"));
    const char *second = text + strlen(first) + (text[strlen(first)] != '\0');
    const uint64_t address = g_ascii_strtoull(second, NULL, 16) + 1;
    switch ((uint8_t)bytes[0] % 6) {
    case 0:
        poll_sources(first, second);
        break;
    case 1:
        read_task(first);
        break;
    case 2:
        read_mappings(first, address);
        break;
    case 3:
        read_system(first, second, address);
        break;
    case 4:
        read_usage(first, second);
        break;
    default:
        read_kernel_stack(first, second);
    }
}

static void add_seeds(GPtrArray *seeds)
{
    static const char *const texts[] = {
        "0some avg10=2.50 avg60=0.00 total=100\nfull avg10=0.00 total=50\nthrottled_usec 5\n\f"
        "some avg10=0.00 total=900\nfull total=70\nnr_periods 3\nthrottled_usec 90\n",
        "0   8 0 sda 1 2 3 4 5 6 7 8 0 9 10\n 7 0 loop0 1 0 8 0 0 0 0 0 0 4 0\n\f"
        "   8 0 sda 9 2 30 40 50 6 70 80 1 900 10\n",
        "0  eth0: 10 1 0 0 0 0 0 0 20 2 0 0 0 0 0 0\nTcp: InSegs RetransSegs\nTcp: 5 4294967290\n\f"
        "  eth0: 90 4 1 1 0 0 0 0 25 3 0 0 0 0 0 0\nTcp: InSegs RetransSegs\nTcp: 9 3\n",
        "17 (a) R 1\n(b) S 1 7 7 0 -1 4194560 9 0 2 0 3 4 0 0 20 0 1 0 500 8192 3 0 0 0 0 0 0 0 0 "
        "0 "
        "0 0 0 0 17 1 0 0\n",
        "2Name:\tapp\nTgid:\t7\nUid:\t0\t0\t0\t0\nNSpid:\t7\t1\n7000-9000 rwxp 00000000 00:00 "
        "0\n\f7100",
        "2400000-401000 r-xp 00000000 08:01 12 /bin/a\\012b (deleted)\n"
        "401000-402000 rw-p 00001000 08:01 12 /bin/a\n500000-521000 rw-p 00000000 00:00 0 [heap]\n"
        "7f0000000000-7f0000001000 r-xp 00000000 00:00 0 [vdso]\n\f400010",
        "14:cpu,perf_event:/\n1:name=systemd:/system.slice/a\\x2db.service\n0::/lxc/box\n",
        "1/kubepods/docker-0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef.scope",
        "1202 0x7000 0x80 0x2 0x0 0x0 0x0 0x7ffc0000 0x401000\n",
        "3ffff0000 T _stext\nffff0010 t schedule.cold\nffff0040 T schedule\nffff0080 T _etext\n"
        "ffffc000 t probe\t[ext4]\next4 4096 1 - Live 0xffffc000\n\fffffc000 t other\t[xfs]\n",
        "3cpu  10 0 20 70\nprocesses 40\n0.10 0.20 0.30 1/90 500\fcpu  12 0 21 99\nprocesses 43\n "
        "503",
        "3name: sched_wakeup\nID: 316\n\tfield:pid_t pid;\toffset:24;\tsize:4;\n",
        "30-3,5,8-11\n",
        "47 (a) S 1 7 7 0 -1 0 9 5 2 0 3 4 1 0 20 0 1 0 500 8192 3 0 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0"
        "\nread_bytes: 4096\nwrite_bytes: 0\n\f"
        "7 (a) S 1 7 7 0 -1 0 9 5 2 0 3 4 1 0 20 0 40 0 500 8192 3 0 0 0 0 0 0 0 0 0 0 0 0 0 17 1 0"
        "\nread_bytes: 512\nwrite_bytes: 8192\ncancelled_write_bytes: 0\n",
        "5ffff0000 T _stext\nffff0040 T do_wait\nffff0080 T _etext\nffffc000 t sync\t[ext4]\n\f"
        "[<0>] do_wait+0x1c/0x40\n[<0>] sync+0x8/0x90 [ext4]\n[<0>] 0xffffffffc0001000\n",
        NULL,
    };
    fuzz_add_texts(seeds, texts);
}

const FuzzTarget proc_target = {"proc", run, add_seeds};
