package parse

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/plinth/plinth/internal/child"
)

func TestAChildReadsManyFilesAndItsDeathFailsNone(t *testing.T) {
	const text = "A page with text of its own.\n"
	running, err := child.Start[request, reply](t.Context(), childName, childEnvironment()...)
	require.NoError(t, err)
	used := process{running, childEnvironment()}
	for range 2 {
		document, err := exchange(used, request{Format: "pdf", Chain: []string{"layout"}, Data: pdfOf(textPage), MemoryBytes: 1 << 30}, func(int, int) {})
		require.NoError(t, err)
		require.Equal(t, text, document.Markdown())
	}

	used.Kill()
	taken := make(chan struct{})
	go func() {
		spare <- used
		close(taken)
	}()
	for offered := true; offered; {
		document, err := File(t.Context(), "next.txt", []byte(text), Options{})
		require.NoError(t, err)
		require.Equal(t, text, document.Markdown())
		select {
		case <-taken:
			offered = false
		default:
		}
	}
}
