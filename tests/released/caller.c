/* A program written against the first release's headers. It returns the line of its first failure. */
#include "concat.h"
#include "elu.h"
#include "embedding.h"
#include "softmax.h"

#define EXPECT(test) if (!(test)) return __LINE__

int call_each(void) {
  const int64_t matrix[] = {2, 2}, transposed[] = {1, 2}, wide[] = {2, 4}, pair[] = {2};
  float x[] = {1, 2, 1, 2}, y[8] = {0};
  int64_t ids[] = {1, 2};
  unsigned errors[KGEN_embedding_ERROR_WORDS] = {0};
  size_t needed = 1;
  const kgen_tensor parts[] = {{x, KGEN_F32, 2, matrix, NULL}, {x, KGEN_F32, 2, matrix, transposed}};
  const kgen_tensor square = {y, KGEN_F32, 2, matrix, NULL}, joined = {y, KGEN_F32, 2, wide, NULL};
  const kgen_tensor rows = {ids, KGEN_I64, 1, pair, NULL};

  EXPECT(kgen_elu_launch(&parts[1], &square, 1.0, 3.0, 1.0, NULL, 0, NULL) == KGEN_OK);
  EXPECT(y[0] == 3 && y[1] == 3 && y[2] == 6 && y[3] == 6);
  EXPECT(kgen_elu_launch(&parts[0], &joined, 1.0, 1.0, 1.0, NULL, 0, NULL) == KGEN_BAD_SHAPE);

  EXPECT(kgen_softmax_workspace_size(&parts[1], &square, &needed) == KGEN_OK && needed == 0);
  EXPECT(kgen_softmax_launch(&parts[1], &square, NULL, 0, NULL) == KGEN_OK);
  EXPECT(y[0] == 0.5f && y[3] == 0.5f);

  EXPECT(kgen_embedding_launch(&rows, &parts[1], &square, errors, NULL, 0, NULL) == KGEN_OK);
  EXPECT(y[0] == 2 && y[1] == 2 && errors[0] == 1);

  EXPECT(kgen_concat_launch(parts, 2, &joined, NULL, 0, NULL) == KGEN_OK);
  EXPECT(y[1] == 2 && y[3] == 1 && y[4] == 1 && y[6] == 2);
  return 0;
}
