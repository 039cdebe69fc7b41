/* Reading quotas from mock trees of /proc and /sys, in the formats of the kernel's documentation. */
#include "platform/cgroup.h"
#include "probes.h"
#include "testing.h"
#include <ftw.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define NONE INT64_MAX

static void write_file(const char *root, const char *name, const char *text) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, S_IRWXU);
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
    (void)status, (void)kind, (void)place;
    return remove(path);
}

/* `files` has pairs of a name and a text. */
static void check_tree(int64_t memory, int64_t cpus, const char *const *files) {
    char root[] = "cgroups.XXXXXX";
    CHECK(mkdtemp(root));
    for (; *files; files += 2) write_file(root, files[0], files[1]);
    kg_quotas quotas = kg_read_quotas(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    CHECK_EQ(quotas.memory, memory);
    CHECK_EQ(quotas.cpus, cpus);
}
#define CHECK_TREE(memory, cpus, ...) check_tree(memory, cpus, (const char *const[]){__VA_ARGS__, NULL})

#define GROUPS "proc/self/cgroup"
#define MOUNTS "proc/self/mountinfo"
#define UNIFIED                                                                                              \
    "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n30 22 0:26 / /cg rw,nosuid shared:4 - cgroup2 cgroup2 rw\n"

/* clang-format off */
static void version_2_in_a_container(void) {
    CHECK_TREE(512 * MIB, 2,
               GROUPS, "0::/\n",
               MOUNTS, UNIFIED,
               "cg/memory.max", "536870912\n",
               "cg/memory.high", "max\n",
               "cg/cpu.max", "150000 100000\n");
}

static void the_tightest_ancestor_counts(void) {
    CHECK_TREE(256 * MIB, 3,
               GROUPS, "0::/pods/one/app\n",
               MOUNTS, UNIFIED,
               "cg/pods/memory.max", "1073741824\n",
               "cg/pods/cpu.max", "150000 50000\n",
               "cg/pods/one/memory.high", "268435456\n",
               "cg/pods/one/cpu.max", "800000 100000\n",
               "cg/pods/one/app/memory.max", "max\n",
               "cg/pods/one/app/cpu.max", "max 100000\n",
               "cg/pods/other/cpu.max", "1000 100000\n");
}

static void version_1_mounted_from_the_containers_group(void) {
    CHECK_TREE(100 * MIB, 1,
               GROUPS, "5:cpuset:/x\n4:memory:/docker/c1/job\n3:cpu,cpuacct:/docker/c1\n0::/\n",
               MOUNTS, UNIFIED
                       "31 22 0:27 /docker/c1 /v1/cpuset rw - cgroup cgroup rw,cpuset\n"
                       "32 22 0:28 /docker/c1 /v1/cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n"
                       "33 22 0:29 /docker/c /v1/other rw - cgroup cgroup rw,memory\n"
                       "34 22 0:29 /docker/c1 /v1/my\\040memory rw - cgroup cgroup rw,memory\n",
               "v1/cpu,cpuacct/cpu.cfs_quota_us", "25000\n",
               "v1/cpu,cpuacct/cpu.cfs_period_us", "100000\n",
               "v1/other1/job/memory.limit_in_bytes", "4096\n",
               "v1/my memory/memory.limit_in_bytes", "209715200\n",
               "v1/my memory/job/memory.limit_in_bytes", "104857600\n");
}

static void versions_may_be_mixed(void) {
    CHECK_TREE(64 * MIB, 4,
               GROUPS, "4:memory:/\n0::/unit\n",
               MOUNTS, (UNIFIED "34 22 0:29 / /v1 rw - cgroup cgroup rw,memory\n"),
               "v1/memory.limit_in_bytes", "9223372036854771712\n",
               "v1/memory.stat", "cache 4096\nhierarchical_memory_limit 67108864\n",
               "cg/unit/cpu.max", "400000 100000\n");
}

static void what_is_absent_or_garbled_is_no_quota(void) {
    CHECK_TREE(NONE, NONE, "etc/empty", "");
    CHECK_TREE(NONE, NONE, GROUPS, "0::/gone\n", MOUNTS, UNIFIED);
    CHECK_TREE(NONE, NONE, GROUPS, "junk\n0::/\n", MOUNTS, "\n - \n1 2 - cgroup2\n");
    CHECK_TREE(NONE, NONE, GROUPS, "0::/\n", MOUNTS, UNIFIED, "cg/memory.max", "", "cg/cpu.max", "5000 0\n");
    CHECK_TREE(NONE, NONE,
               GROUPS, "1:cpu:/\n",
               MOUNTS, "32 22 0:28 / /v1 rw - cgroup cgroup rw,cpu\n",
               "v1/cpu.cfs_quota_us", "-1\n",
               "v1/cpu.cfs_period_us", "100000\n");
}
/* clang-format on */

TEST_MAIN(TEST(version_2_in_a_container), TEST(the_tightest_ancestor_counts),
          TEST(version_1_mounted_from_the_containers_group), TEST(versions_may_be_mixed),
          TEST(what_is_absent_or_garbled_is_no_quota))
