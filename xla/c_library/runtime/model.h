/* What the C file that is generated for a model (../glue.py) tells the runtime, and calls. */

#ifndef HLOX_XLA_C_LIBRARY_RUNTIME_MODEL_H_
#define HLOX_XLA_C_LIBRARY_RUNTIME_MODEL_H_

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A leaf of the parameters or of the result. */
typedef struct {
  enum { HLOX_INPUT, HLOX_OUTPUT, HLOX_TOKEN, HLOX_CHECKS } role;
  int number; /* Among the inputs, or among the outputs. */
  const char* label;
  int64_t element_bytes;
  int first_dimension; /* In the table of sizes. */
  int rank;
} hlox_leaf;

typedef struct {
  const void* data;
  int64_t bytes;
} hlox_constant;

typedef struct {
  const char* const* features; /* LLVM's names for those that the code uses, and then NULL. */
  int keeps_subnormals;
  int32_t (*entry)(void* context);

  /* `measure` is a MeasureFunction of xla/kernels/abi.h, and `faults` has its reasons. */
  const char* const* size_names;
  int size_count;
  int table_length;
  int32_t (*measure)(int64_t* table);
  const char* const* faults;

  const hlox_leaf* leaves;
  int leaf_count;
  const hlox_constant* constants;
  int constant_count;
  /* The message of each. It may have {value}, for what was refused, and sizes' names in braces. */
  const char* const* checks;
} hlox_model;

/* Each is the function of a model's header with the same ending. */
void* hlox_session_create(const hlox_model* model, int threads);
int hlox_session_run(void* session, const int64_t* sizes, const void* const* inputs,
                     void* const* outputs);
const char* hlox_session_error(const void* session);
void hlox_session_destroy(void* session);
int64_t hlox_model_bytes(const hlox_model* model, const int64_t* sizes, int role, int number);

#ifdef __cplusplus
}
#endif

#endif /* HLOX_XLA_C_LIBRARY_RUNTIME_MODEL_H_ */
