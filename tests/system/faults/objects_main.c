// SPDX-License-Identifier: GPL-2.0
/* objects_main GID-INDEX: makes one of every object, and destroys them. */

#include <stdlib.h>

#include "objects.h"

int main(int argc, char **argv)
{
	struct objects objects;

	if (argc != 2)
		errx(BROKEN, "usage: objects_main GID-INDEX");
	objects_make(&objects, atoi(argv[1]));
	objects_destroy(&objects);
	return 0;
}
