package localdb

import (
	"context"
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/plinth/plinth/internal/clock"
)

var errLocked = errors.New("locked by another process")

// tryLock opens a folder and locks it, which writes nothing. The lock lasts
// until every process that has the file open has closed it or died.
func tryLock(dir string) (*os.File, error) {
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err == nil {
		return folder, nil
	}
	_ = folder.Close()
	if errors.Is(err, syscall.EWOULDBLOCK) {
		return nil, errLocked
	}
	return nil, &os.PathError{Op: "lock", Path: dir, Err: err}
}

func awaitLock(ctx context.Context, dir string) (*os.File, error) {
	for {
		folder, err := tryLock(dir)
		if !errors.Is(err, errLocked) {
			return folder, err
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return nil, err
		}
	}
}

const pollInterval = 20 * time.Millisecond
