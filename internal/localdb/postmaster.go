package localdb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/plinth/plinth/internal/clock"
)

// watchScript stops PostgreSQL when its input ends, which the kernel sees to
// however the server dies. It then removes the socket's folder, if given one.
const watchScript = `trap '' HUP INT TERM; read -r _; kill -INT "$1"; [ -z "$2" ] || rm -rf "$2"`

const shutdownPatience = 30 * time.Second

// postmaster is one life of PostgreSQL's main process.
type postmaster struct {
	process *os.Process
	exited  chan struct{}
	// err says how it ended, once exited is closed.
	err error
}

// launch returns when PostgreSQL accepts connections.
func (db *DB) launch(ctx context.Context) (*postmaster, error) {
	folder, err := db.cluster.claim(ctx, db.socketDir)
	if err != nil {
		return nil, err
	}
	log, err := openLog(db.logPath)
	if err != nil {
		return nil, errors.Join(err, folder.Close())
	}
	command := db.cluster.command(context.WithoutCancel(ctx), folder, "postgres", db.arguments()...)
	command.Stdout, command.Stderr = log, log
	err = command.Start()
	_, _ = folder.Close(), log.Close() // the child has its own
	if err != nil {
		return nil, fmt.Errorf("start PostgreSQL: %w", err)
	}

	watcher, err := db.watch(ctx, command.Process.Pid)
	if err != nil {
		return nil, errors.Join(err, command.Process.Signal(syscall.SIGINT), command.Wait())
	}
	running := &postmaster{process: command.Process, exited: make(chan struct{})}
	go func() {
		running.err = command.Wait()
		_, _ = watcher.Process.Kill(), watcher.Wait()
		close(running.exited)
	}()
	if err := db.awaitReady(ctx, running); err != nil {
		_ = running.stop()
		return nil, err
	}
	return running, nil
}

func (db *DB) watch(ctx context.Context, pid int) (*exec.Cmd, error) {
	watcher := account{}.command(context.WithoutCancel(ctx), "/bin/sh", "-c", watchScript, "plinth-watcher", strconv.Itoa(pid), db.temporaryDir())
	if _, err := watcher.StdinPipe(); err != nil { // stays open until Wait
		return nil, err
	}
	return watcher, watcher.Start()
}

// awaitReady has no deadline, since recovery after a crash takes as long as it takes.
func (db *DB) awaitReady(ctx context.Context, running *postmaster) error {
	config, err := pgconn.ParseConfig(db.URL)
	if err != nil {
		return err
	}
	for {
		select {
		case <-running.exited:
			log, _ := os.ReadFile(db.logPath)
			return fmt.Errorf("PostgreSQL did not start (%w). The end of %s:\n%s", running.err, db.logPath, lastLines(string(log)))
		default:
		}
		connection, err := pgconn.ConnectConfig(ctx, config)
		if err == nil {
			return connection.Close(ctx)
		}
		const startingUp = "57P03"
		if refusal, ok := errors.AsType[*pgconn.PgError](err); ok && refusal.Code != startingUp {
			return fmt.Errorf("connect to the private PostgreSQL: %w", refusal)
		}
		if err := clock.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// stop asks for a fast shutdown, and failing that an immediate one. Neither loses a commit.
func (p *postmaster) stop() error {
	for _, signal := range []os.Signal{syscall.SIGINT, syscall.SIGQUIT, syscall.SIGKILL} {
		_ = p.process.Signal(signal) // fails only if it has exited
		select {
		case <-p.exited:
			return p.err
		case <-time.After(shutdownPatience):
		}
	}
	return errors.New("PostgreSQL does not stop")
}

// openLog keeps the previous life's log, and no older one.
func openLog(path string) (*os.File, error) {
	_ = os.Rename(path, path+".old") // there is none at first
	return os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}
