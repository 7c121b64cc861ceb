package parse

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/plinth/plinth/internal/child"
	"github.com/plinth/plinth/internal/fault"
)

// spareFor is how long a child waits for another file. Starting one takes far longer than reading a small file.
const spareFor = time.Second

type process struct {
	*child.Process[request, reply]
	environment []string
}

var (
	spare    = make(chan process)
	errEnded = fault.New(Corrupt, "the parser's process ended before it had read the file")
)

func readInChild(ctx context.Context, req request, progress func(done, total int)) (*Document, error) {
	environment := childEnvironment()
	select {
	case used := <-spare:
		if !slices.Equal(used.environment, environment) {
			used.Stop()
			break
		}
		// It may have been killed while it waited, which is no fault of this file.
		if document, err := readIn(ctx, used, req, progress); !errors.Is(err, errEnded) || ctx.Err() != nil {
			return document, err
		}
	default:
	}
	// The child may outlive ctx, but only once it has started.
	lifetime, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer context.AfterFunc(ctx, abandon)()
	fresh, err := child.Start[request, reply](lifetime, childName, environment...)
	if err != nil {
		return nil, err
	}
	return readIn(ctx, process{fresh, environment}, req, progress)
}

// readIn leaves the child for another file only if this one went well.
func readIn(ctx context.Context, p process, req request, progress func(done, total int)) (*Document, error) {
	spared := context.AfterFunc(ctx, p.Kill)
	document, err := exchange(p, req, progress)
	if !spared() || err != nil {
		p.Stop()
		return document, err
	}
	go func() {
		select {
		case spare <- p:
		case <-time.After(spareFor):
			p.Stop()
		}
	}()
	return document, nil
}

func exchange(p process, req request, progress func(done, total int)) (*Document, error) {
	for err := p.Send(req); err == nil; {
		var answer reply
		switch answer, err = p.Receive(); {
		case answer.Failure != nil:
			return nil, answer.Failure
		case err == nil && answer.Document != nil:
			return answer.Document, nil
		case err == nil:
			progress(answer.Done, answer.Total)
		}
	}
	return nil, errEnded
}

// childEnvironment is what it takes to find Tesseract and the cache folder, and none of the server's secrets.
func childEnvironment() []string {
	var env []string
	for _, name := range []string{"PATH", "HOME", "TMPDIR", "XDG_CACHE_HOME", "TESSDATA_PREFIX", "PLINTH_TESSERACT", "PLINTH_OCR_LANGUAGES"} {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}
