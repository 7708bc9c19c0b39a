/*
 * Compiled to assembly by gen_offsets, against the headers of one PHP build, and never run. Each field
 * leaves a marked line in the assembly, so a cross compiler serves as well as the host's.
 */
#include <stddef.h>

#include "main/php.h"

#include "Zend/zend_exceptions.h"
#include "Zend/zend_generators.h"
#include "Zend/zend_vm_opcodes.h"
#include "main/SAPI.h"

#if __has_include("ext/mysqlnd/mysqlnd.h")
#include "ext/mysqlnd/mysqlnd.h"
#endif

#include "offsets/layout.h"

#define FIELD(name, value) __asm__ volatile("\n.ascii \"@ " #name " = %c0\"" : : "i"(value))
#define TEXT(name, value) __asm__ volatile("\n.ascii \"@ " #name " = " value "\"")
#define END_OF(type, member) (offsetof(type, member) + sizeof(__typeof__(((type *)0)->member)))
#define SLOT(class, method) (offsetof(MYSQLND_CLASS_METHODS_TYPE(class), method) / sizeof(void *))
#define PROPERTY(index) (offsetof(zend_object, properties_table) + (index) * sizeof(zval))
#define TEXT_IN(string) \
	(__builtin_types_compatible_p(__typeof__(string), char *) ? 0 : offsetof(zend_string, val))
#define SAME(ours, theirs) _Static_assert((ours) == (theirs), "this PHP differs in " #theirs)

SAME(offsetof(struct php_string_header, flags), offsetof(zend_string, gc.u.type_info));
SAME(offsetof(struct php_string_header, hash), offsetof(zend_string, h));
SAME(offsetof(struct php_string_header, length), offsetof(zend_string, len));
SAME(sizeof(struct php_string_header), offsetof(zend_string, val));
SAME(offsetof(struct php_value, type), offsetof(zval, u1.v.type));
SAME(sizeof(struct php_value), sizeof(zval));
SAME(PHP_TYPE_MASK, GC_TYPE_MASK);
SAME(PHP_TYPE_LONG, IS_LONG);
SAME(PHP_TYPE_STRING, IS_STRING);
SAME(PHP_TYPE_RESOURCE, IS_RESOURCE);
SAME(PHP_STRING_LASTING, (IS_STR_INTERNED | IS_STR_PERMANENT) << GC_FLAGS_SHIFT);
SAME(0, offsetof(zend_function, common.type));
SAME(PHP_FUNCTION_INTERNAL, ZEND_INTERNAL_FUNCTION);
SAME(PHP_FUNCTION_USER, ZEND_USER_FUNCTION);
SAME(PHP_FUNCTION_EVAL, ZEND_EVAL_CODE);
SAME(PHP_OPCODE_TRAMPOLINE, ZEND_CALL_TRAMPOLINE);
SAME(PHP_FUNCTION_FLAGS_OFFSET, offsetof(zend_function, common.fn_flags));
SAME(PHP_FUNCTION_TRAMPOLINE, ZEND_ACC_CALL_VIA_TRAMPOLINE);
SAME(PHP_VALUE_FLAGS_OFFSET, offsetof(zval, u1.type_info));
SAME(PHP_CALL_TOP_LEVEL, ZEND_CALL_CODE);
SAME(PHP_CALL_GENERATOR, ZEND_CALL_GENERATOR);
SAME(PHP_ERROR_PARSE, E_PARSE);
SAME(PHP_ERROR_COMPILE, E_COMPILE_ERROR);
SAME(PHP_ERROR_USER, E_USER_ERROR);
SAME(PHP_ERRORS_FATAL,
     E_ERROR | E_CORE_ERROR | E_COMPILE_ERROR | E_USER_ERROR | E_RECOVERABLE_ERROR | E_PARSE);

void describe_build(void);

void describe_build(void)
{
	TEXT(origin, "headers of PHP " PHP_VERSION);
	TEXT(build, ZEND_MODULE_BUILD_ID);
#if defined(__x86_64__)
	TEXT(architecture, "x86_64");
#elif defined(__aarch64__)
	TEXT(architecture, "aarch64");
#else
#error "only x86-64 and arm64 have layouts"
#endif

	FIELD(frame_opline, offsetof(zend_execute_data, opline));
	FIELD(frame_function, offsetof(zend_execute_data, func));
	FIELD(frame_this, offsetof(zend_execute_data, This.value));
	FIELD(frame_argument_count, offsetof(zend_execute_data, This.u2.num_args));
	FIELD(frame_previous, offsetof(zend_execute_data, prev_execute_data));
	FIELD(frame_bytes, END_OF(zend_execute_data, prev_execute_data));
	FIELD(frame_first_argument, ZEND_CALL_FRAME_SLOT * sizeof(zval));

	FIELD(function_name, offsetof(zend_function, common.function_name));
	FIELD(function_scope, offsetof(zend_function, common.scope));
	FIELD(function_common_bytes, END_OF(zend_function, common.scope));
	FIELD(function_opcodes, offsetof(zend_op_array, opcodes));
	FIELD(function_opcode_count, offsetof(zend_op_array, last));
	FIELD(function_file, offsetof(zend_op_array, filename));
	FIELD(function_line, offsetof(zend_op_array, line_start));
	FIELD(function_bytes, END_OF(zend_op_array, line_start));
	FIELD(opline_bytes, sizeof(zend_op));
	FIELD(opline_line, offsetof(zend_op, lineno));

	FIELD(class_name, offsetof(zend_class_entry, name));
	FIELD(object_class, offsetof(zend_object, ce));
	/* Exception and Error both declare message, string, code, file and line, in that order. */
	FIELD(exception_file, PROPERTY(3));
	FIELD(exception_line, PROPERTY(4));
	FIELD(generator_frame, offsetof(zend_generator, execute_data));
	FIELD(generator_placeholder, offsetof(zend_generator, execute_fake));
	FIELD(generator_parent, offsetof(zend_generator, node.parent));
	FIELD(resource_pointer, offsetof(zend_resource, ptr));
	FIELD(stream_path, offsetof(php_stream, orig_path));

	FIELD(eg_current_frame, offsetof(zend_executor_globals, current_execute_data));
	FIELD(eg_active, offsetof(zend_executor_globals, active));
	FIELD(eg_exit_status, offsetof(zend_executor_globals, exit_status));
	FIELD(eg_included_count, offsetof(zend_executor_globals, included_files.nNumOfElements));
	FIELD(sg_server_context, offsetof(sapi_globals_struct, server_context));
	FIELD(sg_method, offsetof(sapi_globals_struct, request_info.request_method));
	FIELD(sg_script, offsetof(sapi_globals_struct, request_info.request_uri));
	FIELD(sg_status, offsetof(sapi_globals_struct, sapi_headers.http_response_code));
	FIELD(sg_request_time, offsetof(sapi_globals_struct, global_request_time));
	FIELD(sg_argument_count, offsetof(sapi_globals_struct, request_info.argc));
	FIELD(sg_arguments, offsetof(sapi_globals_struct, request_info.argv));
	FIELD(pg_error_type, offsetof(struct _php_core_globals, last_error_type));
	FIELD(pg_error_message, offsetof(struct _php_core_globals, last_error_message));
	FIELD(pg_error_file, offsetof(struct _php_core_globals, last_error_file));
	FIELD(pg_error_line, offsetof(struct _php_core_globals, last_error_lineno));
	/* The message and the file are C strings in old versions, and zend_strings in new ones. */
	FIELD(pg_error_message_text, TEXT_IN(((struct _php_core_globals *)0)->last_error_message));
	FIELD(pg_error_file_text, TEXT_IN(((struct _php_core_globals *)0)->last_error_file));
	FIELD(throw_takes_value,
	      __builtin_types_compatible_p(__typeof__(zend_throw_exception_internal), void(zval *)));
	FIELD(sapi_program, offsetof(sapi_module_struct, executable_location));

	/* These structs are private to Zend/zend_alloc.c and main/fastcgi.c, and alike from 7.4 to 8.5. */
	FIELD(heap_peak, 0x18);
	FIELD(fastcgi_ended, 0x18);
	FIELD(fastcgi_chains, 0x2068);

	/* Only for checking the rest against a running process. */
	FIELD(eg_trampoline_opline, offsetof(zend_executor_globals, call_trampoline_op));
	FIELD(opline_opcode, offsetof(zend_op, opcode));
	FIELD(class_constructor, offsetof(zend_class_entry, constructor));
	FIELD(function_module, offsetof(zend_internal_function, module));
	FIELD(module_name, offsetof(zend_module_entry, name));

#ifdef MYSQLND_H
	FIELD(mysqlnd_connection_scheme, offsetof(MYSQLND_CONN_DATA, scheme.s));
	FIELD(mysqlnd_statement_data, offsetof(MYSQLND_STMT, data));
	FIELD(mysqlnd_statement_connection, offsetof(MYSQLND_STMT_DATA, conn));
	FIELD(mysqlnd_slot_query, SLOT(mysqlnd_command, query));
	FIELD(mysqlnd_slot_connect, SLOT(mysqlnd_conn_data, connect_handshake));
	FIELD(mysqlnd_slot_read_header, SLOT(mysqlnd_conn_data, query_read_result_set_header));
	FIELD(mysqlnd_slot_read_rows, SLOT(mysqlnd_res, store_result_fetch_data));
	FIELD(mysqlnd_slot_prepare, SLOT(mysqlnd_stmt, prepare));
	FIELD(mysqlnd_slot_execute, SLOT(mysqlnd_stmt, execute));
	FIELD(mysqlnd_slot_free_parameters, SLOT(mysqlnd_stmt, free_parameter_bind));
#endif
}
