package parse

import (
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAChildReadsManyFilesAndItsDeathFailsNone(t *testing.T) {
	// offer leaves the child that has just read a file waiting for the next, after doing something to it.
	offer := func(before func(process)) (pid int) {
		used := <-spare
		before(used)
		taken := make(chan struct{})
		go func() { spare <- used; close(taken) }()
		require.Eventually(t, func() bool {
			document, err := File(t.Context(), "next.pdf", pdfOf(textPage), Options{})
			require.NoError(t, err)
			require.Equal(t, "A page with text of its own.\n", document.Markdown())
			select {
			case <-taken:
				return true
			default:
				return false
			}
		}, 100*spareFor, 1)
		return used.ID()
	}
	_, err := File(t.Context(), "first.pdf", pdfOf(textPage, textPage), Options{})
	require.NoError(t, err)
	require.NoError(t, syscall.Kill(offer(func(process) {}), 0), "it lives on")
	require.Error(t, syscall.Kill(offer(process.Kill), 0))
}
