#include "support/text_file.h"

#include "platform/platform.h"
#include "support/fail.h"
#include "support/text.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* PowerShell writes UTF-16 for `>`, and always with its byte order mark. */
static void make_utf8(struct capture *content, const char *path)
{
    char *text = decode_utf16(content->text, &content->length);
    if (text == NULL)
        fail("cannot read '%s' as UTF-16: %s", path, strerror(errno));
    free(content->text);
    content->text = text;
}

char *read_text_file(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : open_file(path, "rb");
    if (file == NULL)
        fail("cannot open '%s': %s", path, strerror(errno));
    struct capture content;
    FILE *copy = begin_capture(&content);
    char block[4096];
    for (size_t size; (size = fread(block, 1, sizeof block, file)) > 0;)
        fwrite(block, 1, size, copy);
    if (ferror(file))
        fail("cannot read '%s': %s", path, strerror(errno));
    fclose(file);
    end_capture(&content);

    if (strncmp(content.text, "\xff\xfe", 2) == 0 || strncmp(content.text, "\xfe\xff", 2) == 0)
        make_utf8(&content, path);
    if (strlen(content.text) != content.length)
        fail("'%s' is not UTF-8 text, as it holds a zero byte", path);
    if (strncmp(content.text, "\xef\xbb\xbf", 3) == 0)
        memmove(content.text, content.text + 3, content.length - 2);
    return content.text;
}

/* Returns the line without the blanks around it. */
static char *trim(char *line)
{
    size_t length = strlen(line);
    while (length > 0 && strchr(" \t", line[length - 1]) != NULL)
        line[--length] = '\0';
    return line + strspn(line, " \t");
}

size_t read_name_list(struct names *names, const char *path, og_graph *graph, known_fn known)
{
    size_t former_count = names->count;
    char *text = read_text_file(path), *rest;
    for (char *name = strtok_r(text, "\r\n", &rest); name != NULL;
         name = strtok_r(NULL, "\r\n", &rest)) {
        if (known == NULL || !known(graph, name))
            name = trim(name);
        if ((known != NULL && known(graph, name)) || (*name != '\0' && *name != '#'))
            APPEND(names->items, names->count, require_memory(strdup(name)));
    }
    free(text);
    return names->count - former_count;
}
