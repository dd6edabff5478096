/* The text of the page before and after its data. embed.py makes it from the files in page/. */
#ifndef OGI_VIEW_PAGE_H
#define OGI_VIEW_PAGE_H

extern const unsigned char ogi_page_start[], ogi_page_end[];

#endif
