#pragma once

/*
 * The tag in an image's name; else the start of its digest; else "latest", which is what no tag means.
 * The caller frees it.
 */
char *image_tag_of(const char *image);
