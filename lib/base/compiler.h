/* What compilers spell differently. */
#ifndef OGI_BASE_COMPILER_H
#define OGI_BASE_COMPILER_H

/* To MinGW's gcc, a plain printf is Microsoft's old one. */
#if defined(__MINGW32__) && !defined(__clang__)
#define OGI_PRINTF(string, first) __attribute__((format(gnu_printf, string, first)))
#else
#define OGI_PRINTF(string, first) __attribute__((format(printf, string, first)))
#endif

#endif
