package simd

import (
	"os"
	"syscall"
	"testing"
	"unsafe"
)

// guarded returns a copy of text that ends where reading faults.
func guarded(t *testing.T, text string) string {
	page := os.Getpagesize()
	end := (len(text)/page + 1) * page
	memory, err := syscall.Mmap(-1, 0, end+page, syscall.PROT_READ|syscall.PROT_WRITE, syscall.MAP_ANON|syscall.MAP_PRIVATE)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = syscall.Munmap(memory) })
	if err := syscall.Mprotect(memory[end:], syscall.PROT_NONE); err != nil {
		t.Fatal(err)
	}
	copy(memory[end-len(text):], text)
	return unsafe.String(&memory[end-len(text)], len(text))
}
