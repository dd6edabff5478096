/* An attribute's value from the command line. */
#ifndef SUPPORT_ASSIGN_H
#define SUPPORT_ASSIGN_H

#include <onnxgraph/onnxgraph.h>

/**
 * Set an attribute to a number, a string or a list of either. The kind is the one that the
 * attribute has, else the one that ONNX gives to that name, else what the text looks like.
 */
void assign_attr(og_node *node, const char *name, const char *text);

#endif
