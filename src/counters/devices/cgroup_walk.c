/*
 * A round visits every cgroup once, in steps. A host can have thousands, so a round reads few
 * files: pressure includes that of the cgroups below, so if a parent's has not changed, its
 * children's is not read.
 */
#include "cgroup_walk.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "../common/source.h"

#define ROUND_NS NS_PER_S
/* A round takes longer where it would otherwise read more than 2,000 files a second. */
#define NS_PER_READ (500 * NS_PER_US)
/* A step may always visit this many cgroups. More than that are spread over the round. */
#define FEW_CGROUPS 64
/* Once in this many rounds, all of a quiet cgroup's files are read and its children listed. */
#define FULL_VISIT_ROUNDS 8
/* Throttled time is summed over CPUs, so it alone can pass 100%. */
#define MAX_THROTTLED_US_PER_S 1e10

typedef struct Cgroup Cgroup;
struct Cgroup {
    const Cgroup *parent; /* NULL for the root */
    KernelCounter counters[CGROUP_COUNTER_COUNT];
    bool unchanged[CGROUP_COUNTER_COUNT]; /* between the last two visits */
    bool limited;
    bool has_children;
    uint64_t listed_ns; /* when its children were last looked for */
    uint32_t first_round;
    uint32_t last_round;
    char path[];
};

struct CgroupWalk {
    CgroupHierarchy hierarchy;
    GHashTable *cgroups; /* by path */
    GQueue unvisited;
    uint32_t round;
    uint64_t round_began_ns;
    uint64_t round_ns;
    uint64_t stepped_ns;
    uint32_t read_count; /* in this round */
    bool overflowed;
};

static bool read_total(const CgroupHierarchy *hierarchy, const char *path, CgroupCounter which,
                       uint64_t *total_us)
{
    static const char *const files[CGROUP_COUNTER_COUNT] = {"cpu.stat", "cpu.pressure",
                                                            "io.pressure", "memory.pressure"};
    g_autofree char *file = g_strjoin("/", hierarchy->folder, path, files[which], NULL);
    const int fd = open(file, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return false;
    char text[1024];
    const ssize_t length = read(fd, text, sizeof text - 1);
    close(fd);
    text[MAX(length, 0)] = '\0';
    if (which != CGROUP_THROTTLED)
        return procfile_number_after(text, "total=", total_us) != NULL;

    uint64_t periods; /* which are counted only under a limit */
    if (procfile_field(text, "nr_periods", &periods) && periods == 0)
        return false;
    if (!procfile_field(text, "throttled_time", total_us)) /* of v1, in nanoseconds */
        return procfile_field(text, "throttled_usec", total_us);
    *total_us /= NS_PER_US;
    return true;
}

static bool offers(const CgroupHierarchy *hierarchy, CgroupCounter which)
{
    return which == CGROUP_THROTTLED ? hierarchy->has_throttling : hierarchy->has_pressure;
}

bool cgroup_read_percent(const CgroupHierarchy *hierarchy, const char *path, CgroupCounter which,
                         KernelCounter *counter, uint64_t now_ns, double *percent)
{
    uint64_t total_us;
    if (!offers(hierarchy, which) || !read_total(hierarchy, path, which, &total_us))
        return false;
    *percent = which == CGROUP_THROTTLED
                   ? counter_rate(counter, total_us, now_ns, MAX_THROTTLED_US_PER_S) / 1e4
                   : counter_stalled_percent(counter, total_us, now_ns);
    return true;
}

static void enqueue(CgroupWalk *walk, const Cgroup *parent, const char *path)
{
    Cgroup *cgroup = g_hash_table_lookup(walk->cgroups, path);
    if (cgroup == NULL) {
        if (g_hash_table_size(walk->cgroups) >= CGROUP_WALK_MAX) {
            walk->overflowed = true;
            return;
        }
        const size_t size = strlen(path) + 1;
        cgroup = g_malloc0(sizeof *cgroup + size);
        memcpy(cgroup->path, path, size);
        cgroup->first_round = walk->round;
        /* It was made since its parent's last listing, with its counters at zero. */
        cgroup->listed_ns = parent != NULL && !walk->overflowed ? parent->listed_ns : 0;
        for (size_t i = 0; i < CGROUP_COUNTER_COUNT; i++)
            cgroup->counters[i].time_ns = cgroup->listed_ns;
        g_hash_table_insert(walk->cgroups, cgroup->path, cgroup);
    } else if (cgroup->last_round == walk->round) {
        return;
    }
    cgroup->parent = parent;
    cgroup->last_round = walk->round;
    g_queue_push_tail(&walk->unvisited, cgroup);
}

static void list_children(CgroupWalk *walk, Cgroup *cgroup, uint64_t now_ns)
{
    g_autofree char *folder = g_build_filename(walk->hierarchy.folder, cgroup->path, NULL);
    walk->read_count++;
    /* A folder has two links plus one for each subfolder, so stat() can save a listing. */
    struct stat status;
    cgroup->has_children = stat(folder, &status) == 0 && status.st_nlink != 2;
    DIR *listing = cgroup->has_children ? opendir(folder) : NULL;
    for (const struct dirent *entry; listing != NULL && (entry = readdir(listing)) != NULL;) {
        if (entry->d_type != DT_DIR || strcmp(entry->d_name, ".") == 0 ||
            strcmp(entry->d_name, "..") == 0)
            continue;
        g_autofree char *path =
            g_build_filename(cgroup->parent != NULL ? cgroup->path : "", entry->d_name, NULL);
        enqueue(walk, cgroup, path);
    }
    if (listing != NULL)
        closedir(listing);
    cgroup->listed_ns = now_ns;
}

/* Returns the highest percent that it read. */
static double read_pressure(CgroupWalk *walk, Cgroup *cgroup, bool in_full, uint64_t now_ns)
{
    double highest = 0;
    for (CgroupCounter which = CGROUP_CPU_PRESSURE; which < CGROUP_COUNTER_COUNT; which++) {
        KernelCounter *counter = &cgroup->counters[which];
        if (!in_full && cgroup->parent->unchanged[which]) {
            cgroup->unchanged[which] = true;
            if (counter->time_ns != 0)
                counter->time_ns = cgroup->parent->counters[which].time_ns;
            continue;
        }
        double percent = NAN;
        walk->read_count++;
        cgroup_read_percent(&walk->hierarchy, cgroup->path, which, counter, now_ns, &percent);
        cgroup->unchanged[which] = percent == 0;
        highest = fmax(highest, percent);
    }
    return highest;
}

static double read_throttling(CgroupWalk *walk, Cgroup *cgroup, bool in_full, uint64_t now_ns)
{
    KernelCounter *counter = &cgroup->counters[CGROUP_THROTTLED];
    double percent = 0;
    /* Throttling counts as CPU pressure, so a new limit is noticed as soon as it has an effect. */
    if (in_full || cgroup->limited || !cgroup->unchanged[CGROUP_CPU_PRESSURE]) {
        walk->read_count++;
        cgroup->limited = cgroup_read_percent(&walk->hierarchy, cgroup->path, CGROUP_THROTTLED,
                                              counter, now_ns, &percent);
    }
    if (!cgroup->limited)
        counter->time_ns = now_ns;
    return percent;
}

static CgroupVisit visit_cgroup(CgroupWalk *walk, Cgroup *cgroup, uint64_t now_ns)
{
    CgroupVisit visit = {.hierarchy = &walk->hierarchy, .path = cgroup->path};
    memcpy(visit.before, cgroup->counters, sizeof visit.before);
    const bool in_full = cgroup->parent == NULL || cgroup->first_round == walk->round ||
                         (g_str_hash(cgroup->path) + walk->round) % FULL_VISIT_ROUNDS == 0;
    const double stalled =
        walk->hierarchy.has_pressure ? read_pressure(walk, cgroup, in_full, now_ns) : 0;
    const double throttled =
        walk->hierarchy.has_throttling ? read_throttling(walk, cgroup, in_full, now_ns) : 0;
    /* The root's pressure is the machine's. It has a limit where it is a container's own cgroup. */
    visit.percent = fmax(cgroup->parent != NULL ? stalled : 0, throttled);
    visit.limited = cgroup->limited;

    const bool young =
        cgroup->first_round > 1 && walk->round - cgroup->first_round < FULL_VISIT_ROUNDS;
    if (in_full || young || cgroup->has_children || visit.percent > 0 ||
        g_hash_table_size(walk->cgroups) <= FEW_CGROUPS)
        list_children(walk, cgroup, now_ns);
    return visit;
}

static gboolean is_gone(G_GNUC_UNUSED void *path, void *cgroup, void *walk)
{
    return ((const Cgroup *)cgroup)->last_round != ((const CgroupWalk *)walk)->round;
}

static void begin_round(CgroupWalk *walk, uint64_t now_ns)
{
    g_hash_table_foreach_remove(walk->cgroups, is_gone, walk);
    walk->round++;
    walk->round_began_ns = now_ns;
    walk->round_ns = MAX(ROUND_NS, walk->read_count * NS_PER_READ);
    walk->read_count = 0;
    enqueue(walk, NULL, "/");
}

bool cgroup_walk_step(CgroupWalk *walk, uint64_t now_ns, CgroupVisitor visitor, void *user)
{
    if (g_queue_is_empty(&walk->unvisited) &&
        source_is_due(walk->round_began_ns, walk->round_ns, now_ns))
        begin_round(walk, now_ns);
    /* A tenth to spare lets the round end in time although steps come a little early or late. */
    const double share = walk->stepped_ns == 0
                             ? 0
                             : 1.1 * (double)(now_ns - walk->stepped_ns) / (double)walk->round_ns;
    walk->stepped_ns = now_ns;
    for (uint32_t visited = 0;
         !g_queue_is_empty(&walk->unvisited) &&
         visited < fmax(FEW_CGROUPS, share * g_hash_table_size(walk->cgroups));
         visited++) {
        const CgroupVisit visit = visit_cgroup(walk, g_queue_pop_head(&walk->unvisited), now_ns);
        visitor(&visit, user);
    }
    return !walk->overflowed;
}

CgroupWalk *cgroup_walk_new(CgroupHierarchy hierarchy)
{
    CgroupWalk *walk = g_new0(CgroupWalk, 1);
    walk->hierarchy = hierarchy;
    walk->cgroups = g_hash_table_new_full(g_str_hash, g_str_equal, NULL, g_free);
    return walk;
}

void cgroup_walk_free(CgroupWalk *walk)
{
    g_queue_clear(&walk->unvisited);
    g_hash_table_unref(walk->cgroups);
    g_free(walk);
}
