// Switching between stacks. ucontext makes a system call at each switch, so it is only the
// fallback, which -DKG_HOST_UCONTEXT forces.
#pragma once

#include <stddef.h>

#if defined(KG_HOST_UCONTEXT) || !(defined(__x86_64__) || defined(__aarch64__))

#include <ucontext.h>

struct Context {
  ucontext_t state;
};

// The next switch to `context` calls `entry`, which must not return, on this stack.
static void prepare(Context& context, char* stack, size_t bytes, void (*entry)()) {
  getcontext(&context.state);
  context.state.uc_stack.ss_sp = stack;
  context.state.uc_stack.ss_size = bytes;
  context.state.uc_link = nullptr;
  makecontext(&context.state, entry, 0);
}

static void switch_context(Context& from, Context& to) { swapcontext(&from.state, &to.state); }

#else

// A suspended stack has the callee-saved registers and a return address on top.
struct Context {
  void** top;
};

extern "C" __attribute__((visibility("hidden"))) void switch_context(Context& from, Context& to)
    asm("kg_host_switch_context");

#ifdef __APPLE__
#define KG_HOST_FUNCTION(name, code) \
  asm(".text\n.p2align 4\n.private_extern " name "\n" name ":\n" code)
#else
#define KG_HOST_FUNCTION(name, code)                                                        \
  asm(".pushsection .text\n.p2align 4\n.globl " name "\n.hidden " name "\n" name ":\n" code \
      ".popsection\n")
#endif

#ifdef __x86_64__

// Six registers, the return address, and one word to align the stack as a call would.
constexpr int kFrameWords = 8;
constexpr int kReturnWord = 6;

KG_HOST_FUNCTION("kg_host_switch_context", R"(
  pushq %rbp
  pushq %rbx
  pushq %r12
  pushq %r13
  pushq %r14
  pushq %r15
  movq %rsp, (%rdi)
  movq (%rsi), %rsp
  popq %r15
  popq %r14
  popq %r13
  popq %r12
  popq %rbx
  popq %rbp
  ret
)");

#else

constexpr int kFrameWords = 20;
constexpr int kReturnWord = 11;  // x30

KG_HOST_FUNCTION("kg_host_switch_context", R"(
  sub sp, sp, #160
  stp x19, x20, [sp, #0]
  stp x21, x22, [sp, #16]
  stp x23, x24, [sp, #32]
  stp x25, x26, [sp, #48]
  stp x27, x28, [sp, #64]
  stp x29, x30, [sp, #80]
  stp d8, d9, [sp, #96]
  stp d10, d11, [sp, #112]
  stp d12, d13, [sp, #128]
  stp d14, d15, [sp, #144]
  mov x2, sp
  str x2, [x0]
  ldr x2, [x1]
  mov sp, x2
  ldp x19, x20, [sp, #0]
  ldp x21, x22, [sp, #16]
  ldp x23, x24, [sp, #32]
  ldp x25, x26, [sp, #48]
  ldp x27, x28, [sp, #64]
  ldp x29, x30, [sp, #80]
  ldp d8, d9, [sp, #96]
  ldp d10, d11, [sp, #112]
  ldp d12, d13, [sp, #128]
  ldp d14, d15, [sp, #144]
  add sp, sp, #160
  ret
)");

#endif

// The next switch to `context` calls `entry`, which must not return, on this stack.
static void prepare(Context& context, char* stack, size_t bytes, void (*entry)()) {
  context.top = reinterpret_cast<void**>(stack + bytes) - kFrameWords;
  for (int word = 0; word < kFrameWords; ++word) context.top[word] = nullptr;
  context.top[kReturnWord] = reinterpret_cast<void*>(entry);
}

#endif
