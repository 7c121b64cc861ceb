package pdf

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"syscall"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// start runs a new PDFium, as WebAssembly with no access to files, so that no document sees what another left.
// Compiling it is no fault of the file's, so stillStarting is called each second to keep the parent from giving up.
func start(stillStarting func()) (pdfium.Pdfium, error) {
	started := make(chan struct{})
	defer close(started)
	go func() {
		for {
			select {
			case <-time.After(time.Second):
				stillStarting()
			case <-started:
				return
			}
		}
	}()

	pool, err := compiled()
	if err != nil {
		return nil, fmt.Errorf("start PDFium: %w", err)
	}
	return pool.GetInstanceWithContext(context.Background())
}

var compiled = sync.OnceValues(func() (pdfium.Pool, error) {
	config := wazero.NewRuntimeConfig().WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling)
	// Compiling takes seconds. With no folder to keep the result in, as in a read-only container, every process pays them.
	if cache, lock, err := openCache(); err == nil {
		defer func() { _ = lock.Close() }()
		config = config.WithCompilationCache(cache)
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), runtime.GOMAXPROCS(0))
	return webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
})

// openCache holds a lock until it is closed, so that of several first files one compiles and the others wait.
func openCache() (wazero.CompilationCache, io.Closer, error) {
	root, err := os.UserCacheDir()
	if err != nil {
		return nil, nil, err
	}
	folder := filepath.Join(root, "plinth", "pdfium")
	cache, err := wazero.NewCompilationCacheWithDir(folder)
	if err != nil {
		return nil, nil, err
	}
	lock, err := os.OpenFile(filepath.Join(folder, "lock"), os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return nil, nil, err
	}
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_EX) // without it, they all compile
	return cache, lock, nil
}

// broken carries an error of PDFium's up to where a page is read. Hundreds of its getters can fail only on a bad page.
type broken struct{ err error }

func must[T any](value T, err error) T {
	if err != nil {
		panic(broken{err})
	}
	return value
}

// attempt gives the error that ended read, if must raised it.
func attempt(read func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case broken:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	read()
	return nil
}
