/*
 * Where one family of PHP builds keeps what we read. Shared by the kernel programs and user space.
 *
 * offsets/generator/layout.c says which C expression each field is.
 */
#pragma once

#include <linux/types.h>

/* Built in and added together. More are refused at the start. */
#define LAYOUTS_MAX 64

/* The stack walker copies this much of a frame or a function, and picks the fields out of the copy. */
#define LAYOUT_COPY_BYTES 256

/* Offsets into such a copy. */
#define LAYOUT_COPIED_FIELDS(X) \
	X(frame_opline) \
	X(frame_function) \
	X(frame_this) \
	X(frame_argument_count) \
	X(frame_previous) \
	X(frame_bytes) \
	X(function_name) \
	X(function_scope) \
	X(function_common_bytes) \
	X(function_opcodes) \
	X(function_opcode_count) \
	X(function_file) \
	X(function_line) \
	X(function_bytes)

#define LAYOUT_OTHER_FIELDS(X) \
	X(frame_first_argument) \
	X(opline_bytes) \
	X(opline_line) \
	X(class_name) \
	X(object_class) \
	X(exception_file) \
	X(exception_line) \
	X(generator_frame) \
	X(generator_placeholder) \
	X(generator_parent) \
	X(resource_pointer) \
	X(stream_path) \
	X(heap_peak) \
	X(eg_current_frame) \
	X(eg_active) \
	X(eg_exit_status) \
	X(eg_included_count) \
	X(sg_server_context) \
	X(sg_method) \
	X(sg_script) \
	X(sg_status) \
	X(sg_request_time) \
	X(sg_argument_count) \
	X(sg_arguments) \
	X(pg_error_type) \
	X(pg_error_message) \
	X(pg_error_file) \
	X(pg_error_line) \
	X(pg_error_message_text) \
	X(pg_error_file_text) \
	X(throw_takes_value) \
	X(sapi_program) \
	X(fastcgi_ended) \
	X(fastcgi_chains) \
	X(eg_trampoline_opline) \
	X(opline_opcode) \
	X(class_constructor) \
	X(function_module) \
	X(module_name)

/* All or none: PHP installs mysqlnd's headers only if it was built with mysqlnd. */
#define LAYOUT_MYSQLND_FIELDS(X) \
	X(mysqlnd_connection_scheme) \
	X(mysqlnd_statement_data) \
	X(mysqlnd_statement_connection) \
	X(mysqlnd_slot_query) \
	X(mysqlnd_slot_connect) \
	X(mysqlnd_slot_read_header) \
	X(mysqlnd_slot_read_rows) \
	X(mysqlnd_slot_prepare) \
	X(mysqlnd_slot_execute) \
	X(mysqlnd_slot_free_parameters)

#define LAYOUT_FIELDS(X) LAYOUT_COPIED_FIELDS(X) LAYOUT_OTHER_FIELDS(X) LAYOUT_MYSQLND_FIELDS(X)

struct php_layout {
#define X(name) __u16 name;
	LAYOUT_FIELDS(X)
#undef X
};

/* The rest is the same in every PHP since 7.3, and gen_offsets refuses headers that disagree. */

struct php_string_header {
	__u32 references;
	__u32 flags;
	__u64 hash;
	__u64 length;
};

struct php_value {
	__u64 value;
	__u8 type;
	__u8 rest[7];
};

#define PHP_TYPE_MASK 0xf
#define PHP_TYPE_LONG 4
#define PHP_TYPE_STRING 6
#define PHP_TYPE_RESOURCE 9
/* Interned and permanent: it stays as it is until the process ends or opcache restarts. */
#define PHP_STRING_LASTING 0x140

/* The first byte of a zend_function. */
#define PHP_FUNCTION_INTERNAL 1
#define PHP_FUNCTION_USER 2
#define PHP_FUNCTION_EVAL 4

#define PHP_OPCODE_TRAMPOLINE 158
/* In the flags of a function and of a frame's `This`, which lie at these offsets. */
#define PHP_FUNCTION_FLAGS_OFFSET 4
#define PHP_FUNCTION_TRAMPOLINE (1 << 18)
#define PHP_VALUE_FLAGS_OFFSET 8
#define PHP_CALL_TOP_LEVEL (1 << 16)
#define PHP_CALL_GENERATOR (1 << 24)

#define PHP_ERROR_PARSE 4
#define PHP_ERROR_COMPILE 64
#define PHP_ERROR_USER 256
#define PHP_ERRORS_FATAL 4437
