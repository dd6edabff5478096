#include "command.h"
#include "support/fail.h"
#include "support/files.h"
#include "support/json.h"
#include "support/text.h"

#include <stdlib.h>

static const char *fault_name(og_fault fault)
{
    static const char *const names[] = {
        [OG_FAULT_UNDEFINED] = "undefined", [OG_FAULT_REDEFINED] = "redefined",
        [OG_FAULT_CYCLE] = "cycle",         [OG_FAULT_ORDER] = "order",
        [OG_FAULT_NAME] = "name",           [OG_FAULT_OPSET] = "opset",
        [OG_FAULT_ATTRIBUTE] = "attribute", [OG_FAULT_TENSOR] = "tensor",
        [OG_FAULT_INTERFACE] = "interface",
    };
    return fault > 0 && (size_t)fault < sizeof names / sizeof *names ? names[fault] : "other";
}

static void print_fault(void *context, og_fault fault, og_node *node, const char *message)
{
    (void)context, (void)node;
    set_style(stdout, STYLE_RED);
    printf("%s: ", fault_name(fault));
    set_style(stdout, STYLE_PLAIN);
    write_printable(stdout, message);
    putchar('\n');
}

static void encode_fault(void *array, og_fault fault, og_node *node, const char *message)
{
    write_item(array,
               json_pack("{sssoso}", "fault", fault_name(fault), "message", encode_text(message),
                         "node", node != NULL ? encode_node(node) : json_null()));
}

static int run(const struct invocation *call)
{
    og_model *model = open_model(call->operands[0]);
    bool json = has_option(call, "json");
    struct array_writer faults = {stdout, 0};
    og_status status = og_model_check(model, json ? encode_fault : print_fault, &faults);
    if (status != OG_ERROR_GRAPH)
        require_ok(status);
    if (json)
        end_array(&faults);
    else if (status == OG_OK)
        puts("No faults found.");
    og_model_free(model);
    return status == OG_OK ? 0 : 1;
}

const struct command check_command = {
    .name = "check",
    .operands = "IN",
    .summary = "List the structural faults of a model",
    .details = "It checks wiring, names, imports and tensor sizes; 'infer' checks shapes.\n"
               "Exit status: 0 if there is no fault, 1 if there is, 2 for trouble.",
    .example = "model.onnx",
    .options = (const struct command_option[]){JSON_OPTION, {0}},
    .answers_by_status = true,
    .run = run,
};
