/*
 * Passes for php-fpm 8.2, and then fills PHP's variables with nonsense. Each line of input names a scene,
 * which its one worker plays as a request and answers with a line. Its one argument makes room for its title.
 */
#include <php.h>

#include <SAPI.h>
#include <sys/wait.h>
#include <zend_exceptions.h>
#include <zend_generators.h>

/* PHP's headers have these stand for functions of its own. */
#undef snprintf

#define WILD ((void *)0xdead00000000)
#define DEPTH 600
#define NAME_BYTES 500
#define SITE __attribute__((noinline, used))

/* What discovery looks for. */
const char banner[] = "X-Powered-By: PHP/" PHP_VERSION;
const char build_id[] = ZEND_MODULE_BUILD_ID;
const char sapi_title[] = "FPM/FastCGI";
zend_executor_globals executor_globals;
sapi_globals_struct sapi_globals;
struct _php_core_globals core_globals;
sapi_module_struct sapi_module = {.name = "fpm-fcgi"};
zend_class_entry *zend_ce_exception;

SITE int php_request_startup(void)
{
	return sched_yield();
}

SITE void php_free_shutdown_functions(void)
{
	sched_yield();
}

SITE void zend_throw_exception_internal(zend_object *exception)
{
	(void)exception;
	sched_yield();
}

/* PHP's own never returns, and is declared so. */
void bail_out(void) __asm__("_zend_bailout");

SITE void bail_out(void)
{
	sched_yield();
}

static zend_execute_data frames[DEPTH];
static zend_function functions[DEPTH];
static zend_class_entry classes[DEPTH];

static zend_string *string_of(const char *chars, size_t length)
{
	zend_string *string = calloc(1, sizeof(*string) + NAME_BYTES + 100);

	GC_TYPE_INFO(string) = GC_STRING;
	string->len = length;
	memcpy(string->val, chars, strlen(chars) + 1);
	return string;
}

#define NAME(chars) string_of(chars, strlen(chars))

static void pass_the_layout_check(void)
{
	static zend_module_entry core = {.name = "Core"};
	static zend_class_entry exception;
	static zend_function constructor;

	constructor.internal_function = (zend_internal_function){
		.function_name = NAME("__construct"), .scope = &exception, .module = &core};
	exception.name = NAME("Exception");
	exception.constructor = &constructor;
	zend_ce_exception = &exception;
	EG(call_trampoline_op).opcode = ZEND_CALL_TRAMPOLINE;
}

/* Each of its chains of parameters is a loop, with a name of no end. */
static void *fastcgi_request(void)
{
	static uintptr_t parameter[5] = {UINTPTR_MAX, (uintptr_t)WILD, UINTPTR_MAX, (uintptr_t)WILD};
	static void *request[2048];

	parameter[4] = (uintptr_t)parameter;
	for (size_t i = 8; i < sizeof(request) / sizeof(request[0]); i++)
		request[i] = parameter;
	return request;
}

static void set_frame(int index, zend_string *name, zend_execute_data *caller)
{
	functions[index].op_array = (zend_op_array){
		.type = ZEND_USER_FUNCTION, .function_name = name, .filename = NAME("/pretended.php")};
	frames[index] = (zend_execute_data){.func = &functions[index], .prev_execute_data = caller};
}

/* For the sampler and for the scheduler's probes. */
static void work_and_wait(void)
{
	clock_t end = clock() + CLOCKS_PER_SEC / 100;

	EG(current_execute_data) = frames;
	while (clock() < end)
		continue;
	usleep(2000);
}

static void play_cycle(void)
{
	set_frame(0, NAME("head"), &frames[1]);
	set_frame(1, NAME("tail"), &frames[0]);
	work_and_wait();
}

static void play_generators(void)
{
	static zend_generator generator;

	set_frame(0, NAME("yielder"), &generator.execute_fake);
	set_frame(1, NAME("own_parent"), NULL);
	Z_OBJ(generator.execute_fake.This) = &generator.std;
	generator.execute_data = &frames[1];
	generator.node.parent = &generator;
	work_and_wait();
}

static void play_wild(void)
{
	for (int i = 0; i < 6; i++)
		set_frame(i, NAME("reckless"), &frames[i + 1]);
	frames[1].func = WILD;
	functions[2].common.function_name = WILD;
	functions[3].common.scope = WILD;
	functions[4].op_array.filename = (void *)-1;
	frames[5].prev_execute_data = (void *)0xffffffff81000000;
	work_and_wait();
	zend_throw_exception_internal(WILD);
	PG(last_error_type) = E_ERROR;
	PG(last_error_message) = PG(last_error_file) = WILD;
	bail_out();
	EG(exit_status) = 255;
}

static void play_lengths(void)
{
	static const size_t lengths[] = {SIZE_MAX, SIZE_MAX / 2 + 1, (size_t)1 << 32, 0};

	set_frame(0, NAME("braggart"), &frames[1]);
	for (int i = 1; i <= 4; i++) {
		set_frame(i, string_of("\"\\\xff\xc0\x1b[2J\n;", lengths[i - 1]),
		          i < 4 ? &frames[i + 1] : NULL);
		functions[i].op_array.filename = functions[i].common.function_name;
		functions[i].op_array.last = functions[i].op_array.line_start = UINT32_MAX;
	}
	work_and_wait();
	SG(sapi_headers).http_response_code = INT_MIN;
}

/* Words that are random, small, or point to others of their kind. */
static void play_noise(void)
{
	static uintptr_t words[4096];
	const size_t count = sizeof(words) / sizeof(words[0]);

	for (int round = 0; round < 10; round++) {
		for (size_t i = 0; i < count; i++) {
			uintptr_t choices[] = {random() * random(), random() % 8,
			                       (uintptr_t)&words[random() % count]};

			words[i] = choices[MIN(random() % 6, 2)];
		}
		set_frame(0, NAME("noisy"), (void *)words);
		work_and_wait();
		zend_throw_exception_internal((void *)words);
	}
}

static void rename_string(zend_string *string)
{
	static unsigned long serial;

	memset(string->val, 'n', NAME_BYTES);
	string->val[snprintf(string->val, NAME_BYTES, "fresh_%lu", serial++)] = '_';
}

static void play_latecomer(void)
{
	set_frame(0, NAME("latecomer"), NULL);
	work_and_wait();
}

/* The deepest stacks with the longest names, and never the same twice. */
static void play_novelty(void)
{
	for (int i = 0; i < DEPTH; i++) {
		set_frame(i, string_of("", NAME_BYTES), i + 1 < DEPTH ? &frames[i + 1] : NULL);
		classes[i].name = string_of("", NAME_BYTES);
		functions[i].common.scope = &classes[i];
		functions[i].op_array.filename = string_of("", NAME_BYTES);
	}
	for (int round = 0; round < 200; round++) {
		for (int i = 0; i < DEPTH; i++) {
			rename_string(functions[i].common.function_name);
			rename_string(functions[i].op_array.filename);
			rename_string(classes[i].name);
		}
		work_and_wait();
	}
	play_latecomer();
}

static const struct {
	const char *path;
	void (*play)(void);
} scenes[] = {
	{"/cycle", play_cycle},         {"/generators", play_generators}, {"/wild", play_wild},
	{"/lengths", play_lengths},     {"/noise", play_noise},           {"/novelty", play_novelty},
	{"/latecomer", play_latecomer},
};

static void serve(char *path)
{
	SG(server_context) = fastcgi_request();
	SG(request_info).request_method = "GET";
	SG(request_info).request_uri = path;
	SG(sapi_headers).http_response_code = 200;
	EG(included_files).nNumOfElements = 1;
	EG(exit_status) = PG(last_error_type) = 0;

	php_request_startup();
	for (size_t i = 0; i < sizeof(scenes) / sizeof(scenes[0]); i++) {
		if (strcmp(path, scenes[i].path) == 0)
			scenes[i].play();
	}
	EG(current_execute_data) = NULL;
	php_free_shutdown_functions();
}

static void set_title(char *title, const char *text)
{
	memcpy(title, text, strlen(text) + 1);
	sapi_module.executable_location = title;
}

int main(int count, char **arguments)
{
	char line[64];

	if (count != 2)
		return EXIT_FAILURE;
	pass_the_layout_check();
	set_title(arguments[0], "php-fpm: master process");
	if (fork() != 0) {
		int status;

		return wait(&status) < 0 || status != 0;
	}

	set_title(arguments[0], "php-fpm: pool pretender");
	while (puts("ready") >= 0 && fflush(stdout) == 0 && fgets(line, sizeof(line), stdin)) {
		line[strcspn(line, "\n")] = '\0';
		serve(line);
	}
	return EXIT_SUCCESS;
}
