// Attaches to NVTX as Nsight does, and writes each range to $NVTX_LOG as "name(...)".
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>

static FILE* ranges;

static int push(const char* name) { return fprintf(ranges, "%s(", name); }

static int pop(void) { return fputc(')', ranges); }

int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table) {
  const NvtxExportTableCallbacks* callbacks = export_table(NVTX_ETID_CALLBACKS);
  NvtxFunctionTable table;
  unsigned size;
  if (!callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size)) return 0;
  if (ranges == NULL) {
    ranges = fopen(getenv("NVTX_LOG"), "w");
    setbuf(ranges, NULL);
  }
  *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
  *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
  return 1;
}
