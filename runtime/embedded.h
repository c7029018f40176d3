// embedded.h: the runtime as text, for the emitter to put at the head of generated C.
#ifndef ARRC_RUNTIME_EMBEDDED_H
#define ARRC_RUNTIME_EMBEDDED_H

// rts_include/runtime.h, for an executable, which links the prebuilt runtime.
extern const char arr_header_text[];

// That header and the sources that one backend needs, for a self-contained library.
extern const char arr_library_text_c[];
extern const char arr_library_text_opencl[];
extern const char arr_library_text_cuda[];

#endif
