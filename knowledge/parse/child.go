package parse

import (
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"sync"
	"time"

	"github.com/plinth/plinth/internal/child"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/jsonx"
	"github.com/plinth/plinth/knowledge/parse/internal/content"
)

const childName = "plinth-parse"

// maxTextBytes caps what a file may expand to, since the server holds all of it.
const maxTextBytes = 100 << 20

type request struct {
	Format      string
	Chain       []string
	Data        []byte
	Password    string
	MemoryBytes int
}

// reply is a document, a failure, or else a report of progress.
type reply struct {
	Document    *Document
	Failure     *fault.Error
	Done, Total int
}

func init() {
	child.Serve(childName, func(req request, send func(reply)) {
		fail := func(err error) {
			failure := fault.As(err)
			if failure == nil {
				failure = fault.New(fault.Internal, "the parser failed: %.300s", err)
			}
			send(reply{Failure: &fault.Error{Code: failure.Code, Message: jsonx.Clean(failure.Message)}})
		}
		finished := make(chan struct{})
		var watch sync.WaitGroup
		watch.Go(func() {
			if outgrows(req.MemoryBytes, finished) {
				fail(fault.New(fault.LimitExceeded, "reading the file needed more than %d MiB of memory", req.MemoryBytes>>20))
				child.Exit()
			}
		})
		document, err := read(req, func(done, total int) { send(reply{Done: done, Total: total}) })
		close(finished)
		watch.Wait() // or its verdict could reach the next file
		if err != nil {
			fail(err)
			return
		}
		send(reply{Document: document})
	})
}

// outgrows tells whether the process comes to hold more than limit bytes before it has finished.
// PDFium's memory is a Go slice, so it counts.
func outgrows(limit int, finished <-chan struct{}) bool {
	debug.SetMemoryLimit(int64(limit) / 4 * 3) // so that garbage alone does not reach the limit
	samples := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for tick := time.Tick(10 * time.Millisecond); ; {
		select {
		case <-finished:
			return false
		case <-tick:
		}
		metrics.Read(samples)
		if samples[0].Value.Uint64()+samples[1].Value.Uint64() > uint64(limit) {
			return true
		}
	}
}

func read(req request, progress func(done, total int)) (document *Document, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			document, err = nil, content.Damaged("one that the "+req.Format+" parser understands", cause)
		}
	}()
	document, err = formatNamed(req.Format).read(req, progress)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(document.Blocks, func(block Block) bool { return block.Text != "" || block.Kind == KindImage }) {
		return nil, fault.New(Empty, "the file has no text and no images")
	}
	size := 0
	for i := range document.Blocks {
		block := &document.Blocks[i]
		block.Text = jsonx.Clean(block.Text)
		if size += len(block.Text); size > maxTextBytes {
			return nil, fault.New(fault.LimitExceeded, "the file holds more than %d MiB of text", maxTextBytes>>20)
		}
	}
	return document, nil
}
