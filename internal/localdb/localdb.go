// Package localdb runs a private PostgreSQL with pgvector as a child process.
// It listens on a private socket only, comes back if it dies, and ends with its parent.
package localdb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/plinth/plinth/internal/clock"
)

const (
	clusterName = "postgres"
	port        = "5432"
	socketName  = ".s.PGSQL." + port
	// maxSocketPath is macOS's limit; Linux allows four bytes more.
	maxSocketPath = 103
)

// Config says where the data and the binaries are.
type Config struct {
	// Dir is the data folder. PostgreSQL gets Dir/postgres and Dir/postgres.log.
	Dir string
	// BinDir holds PostgreSQL's programs. Without it they are found, or installed.
	BinDir string
	// Settings override PostgreSQL's own.
	Settings map[string]string
	// Log hears of restarts. The default is slog's.
	Log *slog.Logger
}

// DB is a running PostgreSQL.
type DB struct {
	// URL connects to the database `postgres` as a superuser. It holds until Close.
	URL string
	// BinDir is where its programs are.
	BinDir string

	cluster   cluster
	settings  map[string]string
	socketDir string
	logPath   string
	log       *slog.Logger
	lock      *os.File
	stop      context.CancelFunc
	stopped   chan struct{}
	stopErr   error
}

// Start returns when the database accepts connections; ctx bounds only that.
// A folder that is in use, or of another major version, is refused untouched.
func Start(ctx context.Context, config Config) (_ *DB, err error) {
	dir, err := filepath.Abs(config.Dir)
	if err != nil {
		return nil, err
	}
	if err := MakeDataDir(dir); err != nil {
		return nil, err
	}
	lock, err := tryLock(dir)
	if errors.Is(err, errLocked) {
		return nil, fmt.Errorf("another server is using the data folder %s: stop it, or give this one its own with --data", dir)
	}
	if err != nil {
		return nil, err
	}
	db := &DB{log: cmp.Or(config.Log, slog.Default()), settings: config.Settings, logPath: filepath.Join(dir, "postgres.log"), lock: lock, stopped: make(chan struct{})}
	defer func() {
		if err != nil {
			_ = db.release()
		}
	}()

	if err := db.prepareCluster(ctx, filepath.Join(dir, clusterName), config.BinDir); err != nil {
		return nil, err
	}
	if err := db.prepareSocket(); err != nil {
		return nil, err
	}
	running, err := db.launch(ctx)
	if err != nil {
		return nil, err
	}
	lifetime, stop := context.WithCancel(context.WithoutCancel(ctx))
	db.stop = stop
	go db.supervise(lifetime, running)
	return db, nil
}

// Exists reports whether the data folder has a database.
func Exists(dir string) bool { return exists(filepath.Join(dir, clusterName)) }

// MakeDataDir creates a data folder that others cannot list, but that the
// account which stands in for root can pass through.
func MakeDataDir(dir string) error {
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return fmt.Errorf("create the data folder: %w", err)
	}
	return nil
}

func (db *DB) prepareCluster(ctx context.Context, dir, binDir string) error {
	major, err := readMajor(dir)
	if err != nil {
		return err
	}
	runAs, err := accountFor(dir)
	if err != nil {
		return err
	}
	bin, err := locate(ctx, runAs, binDir, major)
	if err != nil {
		return err
	}
	db.cluster, db.BinDir = cluster{dir, bin, runAs}, bin.dir
	switch major {
	case 0:
		if exists(dir) {
			return fmt.Errorf("%s is not a PostgreSQL database: move it away, or choose another folder with --data", dir)
		}
		return db.cluster.create(ctx, db.settings["fsync"] != "off")
	case bin.major:
		return errors.Join(db.cluster.stopLeftover(), runAs.own(dir))
	default:
		return fmt.Errorf("the data in %s is from PostgreSQL %d, but the PostgreSQL here is version %d: give --postgres-bin the programs of version %d with pgvector, or convert the data with pg_upgrade", dir, major, bin.major, major)
	}
}

// prepareSocket uses the cluster's own folder, unless its path will not do:
// too long for a socket, or with a comma, which separates hosts in a URL.
func (db *DB) prepareSocket() (err error) {
	db.socketDir = db.cluster.dir
	if len(filepath.Join(db.socketDir, socketName)) > maxSocketPath || strings.ContainsAny(db.socketDir, `,"`) {
		if db.socketDir, err = os.MkdirTemp("/tmp", "plinth-socket-"); err != nil { // $TMPDIR may be long too
			return err
		}
		if err := db.cluster.runAs.own(db.socketDir); err != nil {
			return err
		}
	}
	db.URL = socketURL(db.socketDir)
	return nil
}

func socketURL(socketDir string) string {
	// libpq does not read + as a space.
	host := strings.ReplaceAll(url.QueryEscape(socketDir), "+", "%20")
	return "postgres://" + superuser + "@/postgres?host=" + host + "&port=" + port + "&sslmode=disable"
}

// RunningURL connects to the database that another process runs in the data folder.
func RunningURL(dataDir string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(dataDir, clusterName))
	if err != nil {
		return "", err
	}
	record, err := os.ReadFile(filepath.Join(dir, "postmaster.pid"))
	if err != nil {
		return "", err
	}
	const socketLine = 4
	if lines := strings.Split(string(record), "\n"); len(lines) > socketLine && !exists(filepath.Join(dir, socketName)) {
		dir = lines[socketLine]
	}
	return socketURL(dir), nil
}

// temporaryDir is the socket's folder, if that was made for it.
func (db *DB) temporaryDir() string {
	if db.socketDir == db.cluster.dir {
		return ""
	}
	return db.socketDir
}

func (db *DB) arguments() []string {
	socketDir := db.temporaryDir()
	if socketDir == "" {
		socketDir = db.cluster.reach(db.cluster.dir)
	}
	args := []string{"-c", ownMark, "-c", "listen_addresses=", "-p", port, "-k", `"` + socketDir + `"`}
	for _, name := range slices.Sorted(maps.Keys(db.settings)) {
		args = append(args, "-c", name+"="+db.settings[name])
	}
	return args
}

func (db *DB) supervise(lifetime context.Context, running *postmaster) {
	defer close(db.stopped)
	defer func() { db.stopErr = errors.Join(db.stopErr, db.release()) }()
	for running != nil {
		select {
		case <-lifetime.Done():
			db.stopErr = running.stop()
			return
		case <-running.exited:
			db.log.Warn("the private PostgreSQL stopped; starting it again", "cause", running.err, "log", db.logPath+".old")
			running = db.relaunch(lifetime)
		}
	}
}

// relaunch gives nil only when the lifetime has ended.
func (db *DB) relaunch(lifetime context.Context) *postmaster {
	for wait := 100 * time.Millisecond; clock.Sleep(lifetime, wait) == nil; wait = min(2*wait, 10*time.Second) {
		running, err := db.launch(lifetime)
		if err == nil {
			return running
		}
		if lifetime.Err() == nil {
			db.log.Error("the private PostgreSQL does not start", "error", err)
		}
	}
	return nil
}

func (db *DB) release() error {
	return errors.Join(os.RemoveAll(db.temporaryDir()), db.lock.Close()) // RemoveAll takes "" for nothing
}

// Close shuts the database down and waits for that.
func (db *DB) Close() error {
	db.stop()
	<-db.stopped
	return db.stopErr
}
