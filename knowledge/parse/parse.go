// Package parse turns a file into blocks of Markdown. Files are read in child
// processes, one file at a time in each, with caps on time and memory, so that
// a bad file fails alone and the server never holds a parser's memory.
package parse

import (
	"cmp"
	"context"
	"time"

	"github.com/plinth/plinth/internal/fault"
)

// MaxFileBytes is the size of the largest file that File reads.
const MaxFileBytes = 100 << 20

// Options has the defaults as its zero value.
type Options struct {
	// Password opens an encrypted PDF.
	Password string
	// Chains names, per format, the parsers to try in order. See CheckChains.
	Chains map[string][]string
	// Progress is told of each page that has been read.
	Progress func(done, total int)
	// PageTimeout caps the time for one page, or for a file that has no pages. The default is 2 minutes.
	PageTimeout time.Duration
	// Timeout caps the time for the whole file. The default is 1 hour.
	Timeout time.Duration
	// MemoryBytes caps the parser's memory. The default is 1.5 GiB.
	MemoryBytes int
}

// File reads a file. A fault of the file is a *fault.Error that names the cause.
// A document has some text or an image: a file with neither is an error.
func File(ctx context.Context, name string, data []byte, options Options) (*Document, error) {
	if err := CheckChains(options.Chains); err != nil {
		return nil, err
	}
	if len(data) > MaxFileBytes {
		return nil, fault.New(fault.LimitExceeded, "the file is larger than %d MiB", MaxFileBytes>>20)
	}
	if len(data) == 0 {
		return nil, fault.New(Empty, "the file is empty")
	}
	format, err := formatOf(name, data)
	if err != nil {
		return nil, err
	}
	req := request{
		Format: format.name, Chain: format.chain, Data: data, Password: options.Password,
		MemoryBytes: cmp.Or(options.MemoryBytes, 1536<<20),
	}
	if chain := options.Chains[format.name]; chain != nil {
		req.Chain = chain
	}

	timeout, pageTimeout := cmp.Or(options.Timeout, time.Hour), cmp.Or(options.PageTimeout, 2*time.Minute)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fault.New(fault.Timeout, "reading the file took more than %s", timeout))
	defer cancel()
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	stalled := time.AfterFunc(pageTimeout, func() {
		giveUp(fault.New(fault.Timeout, "reading the file made no progress for %s", pageTimeout))
	})
	defer stalled.Stop()

	document, err := readInChild(ctx, req, func(done, total int) {
		if options.Progress != nil && total > 0 {
			options.Progress(done, total)
		}
		stalled.Reset(pageTimeout)
	})
	if err != nil && ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return document, err
}
