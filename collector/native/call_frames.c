#include "collector/native/call_frames.h"

#include <gelf.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "collector/native/debug_file.h"
#include "common/memory.h"

#define SEGMENTS_MAX 64
/* A browser's tables have a fifth of this. */
#define TABLE_BYTES_MAX (64 << 20)
#define FILE_BYTES_MAX (1ULL << 36)

/* .eh_frame_hdr, in the one encoding that linkers write. */
struct frame_index {
	uint8_t encoding[4];
	int32_t frames; /* from this field */
	uint32_t count;
};

struct index_row {
	int32_t function; /* both from the start of the index */
	int32_t entry;
};

/* How each entry of .eh_frame begins. */
struct frame_entry {
	uint32_t length;
	uint32_t common_entry; /* 0 in one that describes no function */
	int32_t start;         /* from this field */
	uint32_t size;
};

static const uint8_t usual_encoding[] = {1, 0x1b, 0x03, 0x3b};

struct call_frames {
	Elf64_Phdr segments[SEGMENTS_MAX];
	int segment_count;

	/* The file as far as the tables' end, with zeros for all that is not needed. */
	char *image;
	size_t image_bytes;
	size_t copied_bytes;
	Elf64_Phdr index;
	uint32_t row_count;
	Elf *elf;
	Dwarf_CFI *cfi;
};

static const Elf64_Phdr *segment_at(const struct call_frames *frames, uint64_t address)
{
	for (const Elf64_Phdr *at = frames->segments; at < frames->segments + frames->segment_count; at++) {
		if (at->p_type == PT_LOAD && address - at->p_vaddr < at->p_filesz)
			return at;
	}
	return NULL;
}

bool call_frames_offset_of(const struct call_frames *frames, uint64_t address, uint64_t *ret)
{
	const Elf64_Phdr *segment = segment_at(frames, address);

	if (segment)
		*ret = address - segment->p_vaddr + segment->p_offset;
	return segment != NULL;
}

bool call_frames_address_of(const struct call_frames *frames, uint64_t offset, uint64_t *ret)
{
	for (const Elf64_Phdr *at = frames->segments; at < frames->segments + frames->segment_count; at++) {
		if (at->p_type == PT_LOAD && offset - at->p_offset < at->p_filesz) {
			*ret = offset - at->p_offset + at->p_vaddr;
			return true;
		}
	}
	return false;
}

static bool copy_range(struct call_frames *frames, int fd, uint64_t start, uint64_t end, size_t extra_bytes)
{
	if (start < sizeof(Elf64_Ehdr) + (frames->segment_count + 1) * sizeof(Elf64_Phdr) ||
	    end > FILE_BYTES_MAX || end - start > TABLE_BYTES_MAX)
		return false;

	char *image = mmap(NULL, end + extra_bytes, PROT_READ | PROT_WRITE,
	                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (image == MAP_FAILED)
		return false;
	frames->image = image;
	frames->image_bytes = end + extra_bytes;
	frames->copied_bytes = end - start;
	return pread(fd, image + start, end - start, (off_t)start) >= 0;
}

static bool copy_indexed(struct call_frames *frames, int fd)
{
	const Elf64_Phdr *segment = segment_at(frames, frames->index.p_vaddr);
	uint64_t index_at = frames->index.p_offset;
	struct frame_index index;

	if (!segment || pread(fd, &index, sizeof(index), (off_t)index_at) != sizeof(index) ||
	    memcmp(index.encoding, usual_encoding, sizeof(usual_encoding)) != 0)
		return false;

	uint64_t start = MIN(index_at, index_at + offsetof(struct frame_index, frames) + index.frames);
	uint64_t end = segment->p_offset + segment->p_filesz;
	if (end <= index_at ||
	    sizeof(index) + (uint64_t)index.count * sizeof(struct index_row) > end - index_at ||
	    !copy_range(frames, fd, start, end, 0))
		return false;
	frames->row_count = index.count;
	return true;
}

static bool find_frames_section(int fd, GElf_Shdr *header)
{
	CLEANUP(opened_elf_close) struct opened_elf file = opened_elf_from(dup(fd));
	size_t names;

	if (!file.elf || elf_getshdrstrndx(file.elf, &names) != 0)
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file.elf, section));) {
		const char *name =
			gelf_getshdr(section, header) ? elf_strptr(file.elf, names, header->sh_name) : NULL;

		if (name && strcmp(name, ".eh_frame") == 0)
			return header->sh_size <= TABLE_BYTES_MAX;
	}
	return false;
}

static int by_function(const void *left, const void *right)
{
	int32_t left_function = ((const struct index_row *)left)->function;
	int32_t right_function = ((const struct index_row *)right)->function;

	return (left_function > right_function) - (left_function < right_function);
}

/* A static executable has no index, so one is made just after its entries. */
static bool copy_and_index(struct call_frames *frames, int fd)
{
	GElf_Shdr section;

	if (!find_frames_section(fd, &section))
		return false;

	uint64_t end = roundup(section.sh_offset + section.sh_size, sizeof(uint64_t));
	size_t index_bytes = sizeof(struct frame_index) + section.sh_size;
	if (!copy_range(frames, fd, section.sh_offset, end, index_bytes))
		return false;

	struct frame_index *index = (struct frame_index *)(frames->image + end);
	struct index_row *rows = (struct index_row *)(index + 1);
	struct frame_entry entry;
	for (uint64_t at = section.sh_offset; at + sizeof(entry) <= end;
	     at += sizeof(entry.length) + entry.length) {
		memcpy(&entry, frames->image + at, sizeof(entry));
		if (entry.length < sizeof(entry) - sizeof(entry.length))
			break;
		if (entry.common_entry)
			rows[index->count++] = (struct index_row){
				(int32_t)(at + offsetof(struct frame_entry, start) + entry.start - end),
				(int32_t)(at - end)};
	}
	qsort(rows, index->count, sizeof(*rows), by_function);
	memcpy(index->encoding, usual_encoding, sizeof(usual_encoding));
	index->frames = (int32_t)(section.sh_offset - end - offsetof(struct frame_index, frames));
	frames->row_count = index->count;
	frames->index = frames->segments[frames->segment_count++] = (Elf64_Phdr){
		.p_type = PT_GNU_EH_FRAME,
		.p_offset = end,
		.p_vaddr = end - section.sh_offset + section.sh_addr,
		.p_filesz = index_bytes,
	};
	return true;
}

/* To libdw the copy is a file that has segments and no sections. */
static void open_copy(struct call_frames *frames, Elf64_Ehdr header)
{
	header.e_shoff = header.e_shnum = header.e_shstrndx = 0;
	header.e_phoff = sizeof(header);
	header.e_phnum = frames->segment_count;
	memcpy(frames->image, &header, sizeof(header));
	memcpy(frames->image + sizeof(header), frames->segments, frames->segment_count * sizeof(Elf64_Phdr));
	frames->elf = elf_memory(frames->image, frames->image_bytes);
	frames->cfi = frames->elf ? dwarf_getcfi_elf(frames->elf) : NULL;
}

struct call_frames *call_frames_read(int fd)
{
	CLEANUP(freep) struct call_frames *frames = memory_new(sizeof(*frames));
	Elf64_Ehdr header;

	if (pread(fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    header.e_ident[EI_DATA] != ELFDATA2LSB || header.e_phnum >= SEGMENTS_MAX ||
	    pread(fd, frames->segments, header.e_phnum * sizeof(Elf64_Phdr), (off_t)header.e_phoff) < 0)
		return NULL;

	elf_version(EV_CURRENT);
	frames->segment_count = header.e_phnum;
	for (int i = 0; i < frames->segment_count; i++) {
		if (frames->segments[i].p_type == PT_GNU_EH_FRAME)
			frames->index = frames->segments[i];
	}
	if (frames->index.p_filesz ? copy_indexed(frames, fd) : copy_and_index(frames, fd))
		open_copy(frames, header);
	return TAKE(frames);
}

void call_frames_free(struct call_frames *frames)
{
	if (!frames)
		return;
	if (frames->cfi)
		dwarf_cfi_end(frames->cfi);
	elf_end(frames->elf);
	if (frames->image)
		munmap(frames->image, frames->image_bytes);
	free(frames);
}

size_t call_frames_bytes(const struct call_frames *frames)
{
	return sizeof(*frames) + frames->copied_bytes;
}

static struct index_row row_at(const struct call_frames *frames, uint32_t number)
{
	struct index_row row;

	memcpy(&row,
	       frames->image + frames->index.p_offset + sizeof(struct frame_index) + number * sizeof(row),
	       sizeof(row));
	return row;
}

struct function_bounds call_frames_function(const struct call_frames *frames, uint64_t address)
{
	struct frame_entry entry;
	uint32_t low = 0;

	for (uint32_t high = frames->row_count; low < high;) {
		uint32_t middle = low + (high - low) / 2;

		if (frames->index.p_vaddr + row_at(frames, middle).function <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low)
		return (struct function_bounds){0};

	struct index_row row = row_at(frames, low - 1);
	uint64_t start = frames->index.p_vaddr + row.function;
	uint64_t entry_at = frames->index.p_offset + row.entry;
	if (entry_at > frames->image_bytes - sizeof(entry))
		return (struct function_bounds){0};

	memcpy(&entry, frames->image + entry_at, sizeof(entry));
	/* That the start comes out right proves that the entry has the usual encoding. */
	bool is_usual = (int64_t)row.entry + 8 + entry.start == row.function;
	return is_usual && address - start < entry.size ? (struct function_bounds){start, entry.size}
	                                                : (struct function_bounds){0};
}

Dwarf_Frame *call_frames_rules(const struct call_frames *frames, uint64_t address)
{
	Dwarf_Frame *rules = NULL;

	if (!frames->cfi || dwarf_cfi_addrframe(frames->cfi, address, &rules) != 0)
		return NULL;
	return rules;
}
