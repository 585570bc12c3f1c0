/* What a system call's arguments name: a file or a socket, and paths. Never the data.
 * SPDX-License-Identifier: BSD-2-Clause OR GPL-2.0-only */
#pragma once

#include "bpf/paths.h"
#include "bpf/sockets.h"

enum { AT_FDCWD = -100 };

/* What must be noted before a descriptor is closed. */
struct open_file {
  struct place place; /* Its dentry is 0 if there is no file. */
  __u64 number;
  __u64 socket;
  __u32 mode;
  __u32 magic;
};

static __always_inline void note_place(struct open_file* open, __u64 path) {
  open->place = place_at(path);
  const __u64 inode = PEEK(dentry, open->place.dentry, d_inode);
  open->number = PEEK(inode, inode, i_ino);
  open->mode = PEEK(inode, inode, i_mode) & S_IFMT;
  open->magic = PEEK(super_block, PEEK(inode, inode, i_sb), s_magic);
  open->socket = 0;
}

static __always_inline void note_file(struct open_file* open, __u64 file) {
  note_place(open, file + OFFSET(file, f_path));
  if (open->mode == S_IFSOCK) open->socket = PEEK(socket, PEEK(file, file, private_data), sk);
}

static __always_inline __u64 argument_at(const __u64* values, __u32 place) {
  __u64 index = place - 1;
  barrier_var(index);
  return index < LS_ARGUMENTS ? values[index] : 0;
}

/* The file of the call's descriptor, or the directory that its path starts from. */
static __always_inline void find_file(struct open_file* open, struct task_struct* task,
                                      struct ls_call_shape shape, const __u64* values) {
  const int fd = shape.descriptor != 0 ? (int)argument_at(values, shape.descriptor) : AT_FDCWD;
  if (fd == AT_FDCWD && (shape.flags & LS_CALL_HAS_PATH)) {
    note_place(open, (__u64)BPF_CORE_READ(task, fs) + OFFSET(fs_struct, pwd));
  } else {
    note_file(open, file_at(task, fd));
  }
}

/* Fills in all but the values and the strings. The path is as the task sees it. */
static __always_inline void copy_file(struct ls_call_arguments* to, char* text,
                                      struct task_struct* task, const struct open_file* open) {
  to->number = open->number;
  to->mode = open->mode;
  to->magic = open->magic;
  to->path = (struct ls_path){};
  to->sizes[0] = to->sizes[1] = 0;
  to->socket.family = 0;
  if (open->socket != 0) {
    copy_socket(&to->socket, open->socket);
    if (to->socket.family == AF_UNIX) to->path.size = copy_unix_name(text, open->socket);
  } else if (open->place.dentry != 0) {
    copy_path(&to->path, text, open->place,
              place_at((__u64)BPF_CORE_READ(task, fs) + OFFSET(fs_struct, root)));
  }
}

static __always_inline __u32 text_size(const struct ls_call_arguments* arguments) {
  __u64 size = (__u64)arguments->path.size + arguments->sizes[0] + arguments->sizes[1];
  barrier_var(size);
  return size & (LS_CALL_TEXT - 1);
}
