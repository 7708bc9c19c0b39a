#include "common/image_tag.h"

#include <string.h>

#include "common/memory.h"

#define DIGEST_PREFIX "sha256:"
#define SHORT_DIGEST_LENGTH 12

char *image_tag_of(const char *image)
{
	CLEANUP(freep) char *name = memory_printf("%.*s", (int)strcspn(image, "@"), image);
	const char *digest = strstr(image, "@" DIGEST_PREFIX);
	const char *colon = strrchr(name, ':');

	if (strncmp(image, DIGEST_PREFIX, strlen(DIGEST_PREFIX)) == 0)
		digest = image;
	else if (colon && !strchr(colon, '/')) /* else it comes before a registry's port */
		return memory_copy_string(colon + 1);
	if (digest)
		return memory_printf("%.*s", SHORT_DIGEST_LENGTH, strchr(digest, ':') + 1);
	return memory_copy_string("latest");
}
