#include "support/browser.h"

#include "platform/platform.h"
#include "support/fail.h"

#include <stdlib.h>
#include <string.h>

char *new_page_path(void)
{
    return path_in_new_folder("view.html");
}

/* It is not waited for, since a browser that was not yet running stays until it is closed. */
void open_in_browser(const char *path)
{
    const char *program = getenv("BROWSER");
    program = program != NULL && *program != '\0' ? program : desktop_opener;
    int error = start_program(program, path);
    if (error != 0)
        warn("cannot start '%s' (%s); open the page yourself, or set BROWSER", program,
             strerror(error));
}
