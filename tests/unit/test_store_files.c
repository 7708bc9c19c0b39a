/* Opening: what is refused and left untouched, migrations, and readers without privileges. */
#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <xxhash.h>

#include "storage/sqlite/schema.h"
#include "tests/unit/store_fixture.h"

#define NOBODY 65534

/* A child process that does one thing each time it is asked, and answers with a number. */
struct child {
	pid_t pid;
	int fd;
};

typedef int64_t child_task(struct fixture *fixture);

static struct child child_start(struct fixture *fixture)
{
	child_task *task;
	int fds[2];

	assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, fds), 0);

	pid_t pid = fork();

	assert_true(pid >= 0);
	close(fds[pid ? 1 : 0]);
	if (pid)
		return (struct child){pid, fds[0]};
	/* A failed assertion must end the child, not have it run the other tests. */
	setenv("CMOCKA_TEST_ABORT", "1", 1);
	while (read(fds[1], &task, sizeof(task)) == sizeof(task)) {
		int64_t answer = task(fixture);

		assert_int_equal(write(fds[1], &answer, sizeof(answer)), sizeof(answer));
	}
	_exit(0);
}

static void child_ask(struct child *child, child_task *task)
{
	assert_int_equal(send(child->fd, &task, sizeof(task), MSG_NOSIGNAL), sizeof(task));
}

static int64_t child_answer(struct child *child)
{
	int64_t answer;

	assert_int_equal(read(child->fd, &answer, sizeof(answer)), sizeof(answer));
	return answer;
}

static int64_t child_do(struct child *child, child_task *task)
{
	child_ask(child, task);
	return child_answer(child);
}

static void child_kill(struct child *child)
{
	if (child->fd < 0)
		return;
	kill(child->pid, SIGKILL);
	waitpid(child->pid, NULL, 0);
	closep(&child->fd);
}

#define CHILD(name) CLEANUP(child_kill) struct child name = child_start(fixture)

static int64_t write_one(struct fixture *fixture)
{
	fixture_keep(fixture, fixture_request(fixture, fixture_series("shop", NULL, "GET /"), EPOCH_US, 10));
	return fixture_try_write(fixture);
}

static int64_t write_many(struct fixture *fixture)
{
	for (int i = 0; i < 1000; i++)
		assert_int_equal(write_one(fixture), 0);
	return 0;
}

static int64_t close_all(struct fixture *fixture)
{
	fixture_close(fixture);
	return 0;
}

static int64_t count_requests(struct fixture *fixture)
{
	READ(request_list, list, reader_requests, &(struct filter){0}, &(struct request_filter){0});
	return fixture_request_count(fixture->reader);
}

/* Without root, the modes that the tests set bind the owner too. */
static int64_t drop_privileges(struct fixture *fixture)
{
	(void)fixture;
	if (geteuid() != 0)
		return 0;
	return setgid(NOBODY) || setuid(NOBODY);
}

static int64_t count_writable_descriptors(struct fixture *fixture)
{
	int64_t count = 0;

	for (int fd = 0; fd < 256; fd++) {
		CLEANUP(freep) char *link = memory_printf("/proc/self/fd/%d", fd);
		CLEANUP(freep) char *target = realpath(link, NULL);

		if (target && strstr(target, fixture->folder))
			count += (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY;
	}
	return count;
}

/* Of the names and bytes of all files in the folder. */
static uint64_t folder_hash(const struct fixture *fixture)
{
	static char bytes[MIB];
	DIR *folder = opendir(fixture->folder);
	uint64_t hash = 0;

	assert_non_null(folder);
	for (struct dirent *entry = readdir(folder); entry; entry = readdir(folder)) {
		CLEANUP(closep) int fd = openat(dirfd(folder), entry->d_name, O_RDONLY | O_NONBLOCK);
		ssize_t length = read(fd, bytes, sizeof(bytes));

		assert_true(length < MIB);
		hash += XXH3_64bits_withSeed(bytes, length > 0 ? length : 0,
		                             XXH3_64bits(entry->d_name, strlen(entry->d_name)));
	}
	closedir(folder);
	return hash;
}

static void assert_refused(struct fixture *fixture, bool writing, const char *cause)
{
	uint64_t before = folder_hash(fixture);

	fixture_capture_log();

	int error = writing ? store_open_writer(fixture->path, &fixture->limits, &fixture->store)
	                    : reader_open(fixture->path, &fixture->reader);
	CLEANUP(freep) char *log = fixture_take_log();

	assert_true(error < 0);
	assert_int_equal(fixture_line_count(log), 1);
	assert_non_null(strstr(log, cause));
	assert_non_null(strstr(log, "--db"));
	assert_int_equal(folder_hash(fixture), before);
}

static void assert_both_refuse(struct fixture *fixture, const char *cause)
{
	assert_refused(fixture, true, cause);
	assert_refused(fixture, false, cause);
}

static void missing_folders_are_created(void **state)
{
	struct fixture *fixture = *state;

	free(fixture->path);
	fixture->path = memory_printf("%s/a b/c?d#e/100%%41.db", fixture->folder);
	assert_refused(fixture, false, "No such file");
	assert_int_equal(write_one(fixture), 0);
	assert_int_equal(count_requests(fixture), 1);
	assert_int_equal(fixture_sql(fixture->path, "PRAGMA application_id"), APPLICATION_ID);
	assert_int_equal(fixture_sql(fixture->path, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"),
	                 1);
}

static void what_is_no_database_is_refused(void **state)
{
	struct fixture *fixture = *state;

	assert_int_equal(mkdir(fixture->path, 0755), 0);
	assert_both_refuse(fixture, "is a directory");
	assert_int_equal(rmdir(fixture->path), 0);

	assert_int_equal(mkfifo(fixture->path, 0644), 0);
	assert_both_refuse(fixture, "not a regular file");
	assert_int_equal(unlink(fixture->path), 0);

	CLEANUP(closep) int fd = creat(fixture->path, 0644);

	assert_refused(fixture, false, "is empty");
	for (int length = 1; length < 10000; length *= 10) {
		dprintf(fd, "%*s", length, "x");
		assert_both_refuse(fixture, "not a phpapm database");
	}
}

static int64_t leave_foreign_wal(struct fixture *fixture)
{
	static sqlite3 *handle;

	sqlite3_open(fixture->path, &handle);
	return sqlite3_exec(handle, "INSERT INTO notes VALUES (1)", NULL, NULL, NULL);
}

static void another_programs_database_is_refused(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(freep) char *index = memory_printf("%s-shm", fixture->path);

	fixture_sql(fixture->path, "CREATE TABLE gone (text); DROP TABLE gone");
	assert_both_refuse(fixture, "another program's");
	fixture_sql(fixture->path, "CREATE TABLE notes (text)");
	assert_both_refuse(fixture, "another program's");
	fixture_sql(fixture->path, "PRAGMA journal_mode = WAL");
	assert_both_refuse(fixture, "another program's");

	CHILD(owner);
	assert_int_equal(child_do(&owner, leave_foreign_wal), SQLITE_OK);
	assert_both_refuse(fixture, "another program's");
	child_kill(&owner);
	assert_both_refuse(fixture, "another program's");
	assert_int_equal(unlink(index), 0);
	assert_both_refuse(fixture, "another program's");
}

static int64_t become_newer(struct fixture *fixture)
{
	return fixture_sql(fixture->path, "PRAGMA user_version = 9999");
}

static void a_second_writer_and_a_newer_database_are_refused(void **state)
{
	struct fixture *fixture = *state;

	CHILD(writer);
	assert_int_equal(child_do(&writer, write_one), 0);
	assert_refused(fixture, true, "in use by another phpapm");

	/* Only the WAL says so. */
	child_do(&writer, become_newer);
	child_kill(&writer);
	assert_both_refuse(fixture, "newer phpapm");
}

static int64_t fail_to_write(struct fixture *fixture)
{
	assert_refused(fixture, true, "Permission denied");
	return 0;
}

static void an_unwritable_place_is_refused(void **state)
{
	struct fixture *fixture = *state;

	CHILD(user);
	assert_int_equal(child_do(&user, drop_privileges), 0);
	assert_int_equal(chmod(fixture->folder, 0555), 0);
	child_do(&user, fail_to_write);

	assert_int_equal(chmod(fixture->folder, 0777), 0);
	assert_int_equal(close(creat(fixture->path, 0444)), 0);
	child_do(&user, fail_to_write);
}

static void migrations_run_once_and_whole(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(database_close) struct database database = {0};
	const char *const migrations[] = {
		"CREATE TABLE t (a); INSERT INTO t VALUES (1)",
		"ALTER TABLE t ADD b; UPDATE t SET b = a + 1",
		"UPDATE t SET b = b * 10",
		"DELETE FROM t; SELECT missing FROM t",
	};

	database_open(&database, fixture->path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "");
	assert_int_equal(schema_migrate(&database, &(struct schema){migrations, 1}), 0);
	assert_int_equal(schema_migrate(&database, &(struct schema){migrations, 3}), 0);
	assert_int_equal(schema_migrate(&database, &(struct schema){migrations, 3}), 0);
	assert_int_equal(schema_migrate(&database, &(struct schema){migrations, 4}), -EIO);
	assert_int_equal(fixture_sql(fixture->path, "SELECT b FROM t"), 20);
	assert_int_equal(fixture_sql(fixture->path, "PRAGMA user_version"), 3);
}

static void a_reader_outlives_its_privileges(void **state)
{
	struct fixture *fixture = *state;

	CHILD(writer);
	CHILD(server);
	assert_int_equal(child_do(&writer, write_one), 0);
	assert_int_equal(child_do(&server, count_requests), 1);
	assert_int_equal(child_do(&server, count_writable_descriptors), 0);
	assert_int_equal(child_do(&server, drop_privileges), 0);
	assert_int_equal(chmod(fixture->folder, 0), 0);

	/* Through several checkpoints. */
	child_ask(&writer, write_many);
	for (int64_t seen = 1; seen < 1001;) {
		int64_t count = child_do(&server, count_requests);
		char byte;

		assert_in_range(count, seen, 1001);
		/* Its end of the socket closes if the writer has died. */
		assert_int_not_equal(recv(writer.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT), 0);
		seen = count;
	}
	child_answer(&writer);
	child_do(&writer, close_all);
	assert_int_equal(child_do(&server, count_requests), 1001);
}

static void set_modes(const struct fixture *fixture, mode_t file_mode)
{
	static const char *const suffixes[] = {"", "-wal", "-shm"};

	for (size_t i = 0; i < ARRAY_LENGTH(suffixes); i++) {
		CLEANUP(freep) char *path = memory_printf("%s%s", fixture->path, suffixes[i]);

		assert_true(chmod(path, file_mode) == 0 || errno == ENOENT);
	}
	assert_int_equal(chmod(fixture->folder, file_mode | 0111), 0);
}

/* The guest reads twice: as it has all along, and opening anew. */
static void assert_guest_reads(struct fixture *fixture, struct child *guest, int64_t count)
{
	uint64_t before = folder_hash(fixture);

	set_modes(fixture, 0444);
	assert_int_equal(child_do(guest, count_requests), count);
	child_do(guest, close_all);
	assert_int_equal(child_do(guest, count_requests), count);
	assert_int_equal(folder_hash(fixture), before);
	set_modes(fixture, 0644);
}

static void a_guest_reads_whatever_became_of_the_writer(void **state)
{
	struct fixture *fixture = *state;

	CHILD(guest);
	CHILD(first);
	CHILD(second);
	assert_int_equal(child_do(&guest, drop_privileges), 0);

	assert_int_equal(child_do(&first, write_one), 0);
	assert_guest_reads(fixture, &guest, 1);
	child_do(&first, close_all);
	assert_guest_reads(fixture, &guest, 1);

	assert_int_equal(child_do(&first, write_one), 0);
	child_kill(&first);
	assert_guest_reads(fixture, &guest, 2);

	assert_int_equal(child_do(&second, write_one), 0);
	assert_guest_reads(fixture, &guest, 3);
}

static void a_guest_reads_a_copy_and_follows_a_later_writer(void **state)
{
	struct fixture *fixture = *state;
	CLEANUP(freep) char *wal = memory_printf("%s-wal", fixture->path);
	CLEANUP(freep) char *index = memory_printf("%s-shm", fixture->path);

	CHILD(guest);
	CHILD(first);
	CHILD(second);
	assert_int_equal(child_do(&guest, drop_privileges), 0);

	assert_int_equal(child_do(&first, write_one), 0);
	child_do(&first, close_all);
	assert_int_equal(unlink(wal) | unlink(index), 0);
	assert_guest_reads(fixture, &guest, 1);
	assert_int_equal(child_do(&first, write_one), 0);
	assert_guest_reads(fixture, &guest, 2);

	child_do(&guest, close_all);
	child_kill(&first);
	assert_int_equal(unlink(index), 0);
	assert_guest_reads(fixture, &guest, 2);
	assert_int_equal(child_do(&second, write_one), 0);
	assert_guest_reads(fixture, &guest, 3);
}

static void a_killed_writer_leaves_whole_batches(void **state)
{
	struct fixture *fixture = *state;

	for (int round = 0; round < 20; round++) {
		CHILD(writer);
		assert_int_equal(child_do(&writer, write_one), 0);
		child_ask(&writer, write_many);
		/* Waits for nothing: it varies the moment. */
		usleep(round * 500);
		child_kill(&writer);

		int64_t count = count_requests(fixture);

		fixture_close(fixture);
		assert_int_equal(store_last_batch(fixture_store(fixture)), count);
		fixture_close(fixture);
	}
}

/* As the server does: several readers in one process, which share SQLite's view of the files. */
static int64_t count_with_each_reader(struct fixture *fixture)
{
	static struct reader *readers[3];
	int64_t count = 0;

	for (size_t i = 0; i < ARRAY_LENGTH(readers); i++) {
		if (!readers[i])
			assert_int_equal(reader_open(fixture->path, &readers[i]), 0);

		int64_t before = count;

		count = fixture_request_count(readers[i]);
		assert_true(count >= before);
	}
	return count;
}

static void readers_follow_one_writer_after_another(void **state)
{
	struct fixture *fixture = *state;
	int64_t seen = 0;

	CHILD(server);
	for (int round = 0; round < 20; round++) {
		CHILD(writer);
		child_ask(&writer, write_one);
		if (round > 0)
			child_do(&server, count_with_each_reader);
		assert_int_equal(child_answer(&writer), 0);
		child_ask(&writer, write_many);
		if (round > 0)
			child_do(&server, count_with_each_reader);
		child_kill(&writer);

		int64_t count = child_do(&server, count_with_each_reader);

		assert_true(count > seen);
		seen = count;
		assert_int_equal(child_do(&server, drop_privileges), 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		STORE_TEST(missing_folders_are_created),
		STORE_TEST(what_is_no_database_is_refused),
		STORE_TEST(another_programs_database_is_refused),
		STORE_TEST(a_second_writer_and_a_newer_database_are_refused),
		STORE_TEST(an_unwritable_place_is_refused),
		STORE_TEST(migrations_run_once_and_whole),
		STORE_TEST(a_reader_outlives_its_privileges),
		STORE_TEST(a_guest_reads_whatever_became_of_the_writer),
		STORE_TEST(a_guest_reads_a_copy_and_follows_a_later_writer),
		STORE_TEST(a_killed_writer_leaves_whole_batches),
		STORE_TEST(readers_follow_one_writer_after_another),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
