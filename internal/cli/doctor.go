package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/localdb"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/migrations"
)

const (
	statusOK, statusWarning, statusBroken = "ok", "warning", "failed"

	lowDiskBytes = 1 << 30
)

type finding struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Detail string `json:"detail"`
}

type findings []finding

// note records the problem at its severity, or else that all is well.
func (f *findings) note(check, severity string, problem error, well string) bool {
	if problem != nil {
		*f = append(*f, finding{check, severity, problem.Error()})
	} else {
		*f = append(*f, finding{check, statusOK, well})
	}
	return problem == nil
}

func (a *app) doctorCommand() *cobra.Command {
	return a.storageCommand(&cobra.Command{
		Use:   "doctor",
		Short: "Check the server, the database, the keys and this machine, and change nothing",
		Args:  cobra.NoArgs,
	}, func(ctx context.Context, where storage, _ []string) error {
		var found findings
		a.examineServer(ctx, &found)
		// A client of a server elsewhere has no database to look at.
		if where.url != "" || a.Getenv("PLINTH_URL") == "" {
			a.examineMachine(&found)
			a.examineDatabase(ctx, where, &found)
		}
		if err := printList(a, found, []string{"CHECK", "STATUS", "DETAIL"}, func(f finding) []string { return []string{f.Check, f.Status, f.Detail} }); err != nil {
			return err
		}
		for _, f := range found {
			if f.Status == statusBroken {
				return fault.New(fault.Unavailable, "the check of the %s failed", f.Check)
			}
		}
		return nil
	})
}

func (a *app) examineServer(ctx context.Context, found *findings) {
	var data struct {
		Me struct {
			Name   string
			Tenant struct{ Name string }
		}
		ModelOverview struct {
			Models []struct{ Name, Health string }
		}
	}
	err := a.query(ctx, `{ me { name tenant { name } } }`, nil, &data)
	if !found.note("server", statusBroken, err, "answers, and knows the key as "+data.Me.Name+" of the tenant "+data.Me.Tenant.Name) {
		return
	}
	if err = a.query(ctx, `{ modelOverview(hours: 1) { models { name health } } }`, nil, &data); fault.Is(err, fault.Forbidden) {
		return
	}
	for _, model := range data.ModelOverview.Models {
		if model.Health != "CLOSED" {
			err = errors.Join(err, fmt.Errorf("%s keeps failing: see the console's Models page", model.Name))
		}
	}
	found.note("models", statusWarning, err, "no breaker is open")
}

func (a *app) examineMachine(found *findings) {
	var disk syscall.Statfs_t
	if syscall.Statfs(a.dataDir, &disk) == nil {
		var problem error
		free := disk.Bavail * uint64(disk.Bsize)
		if free < lowDiskBytes {
			problem = fmt.Errorf("only %d MiB are free: make room, or shorten the retention", free>>20)
		}
		keys, _ := filepath.Glob(filepath.Join(a.dataDir, "*.key")) // a folder with an odd name has none
		for _, path := range append(keys, filepath.Join(a.dataDir, localServerFile)) {
			if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
				problem = errors.Join(problem, fmt.Errorf("other users can read %s: chmod 600 it", path))
			}
		}
		found.note("data folder", statusWarning, problem, fmt.Sprintf("%s has %d GiB free", a.dataDir, free>>30))
	}
	path, err := exec.LookPath(cmp.Or(a.Getenv("PLINTH_TESSERACT"), "tesseract"))
	if err != nil {
		err = errors.New("tesseract is neither on PATH nor at PLINTH_TESSERACT, so it cannot read scans and images for knowledge bases")
	}
	found.note("OCR", statusWarning, err, path)
}

// databaseChecks each give a problem or NULL, and what to say if there is none.
var databaseChecks = []struct{ name, severity, query string }{
	{"pgvector", statusBroken, `
		SELECT CASE WHEN count(*) = 0 THEN 'install the extension on the database''s host' END, coalesce(max(installed_version), 'available')
		FROM pg_available_extensions WHERE name = 'vector'`},
	{"durability", statusWarning, `
		SELECT string_agg(name, ' and ') || ' is off, so a power cut can lose runs and repeat their effects', 'commits reach the disk'
		FROM pg_settings WHERE name IN ('fsync', 'synchronous_commit') AND setting = 'off'`},
	{"connections", statusWarning, `
		SELECT CASE WHEN used > most * 0.8 THEN used || ' of ' || most || ' are taken: raise max_connections, or lower pool_max_conns' END, used || ' of ' || most || ' are taken'
		FROM (SELECT sum(numbackends) AS used, current_setting('max_connections')::int AS most FROM pg_stat_database) taken`},
	{"cluster", statusWarning, `
		SELECT CASE WHEN count(*) = 0 THEN 'no server is working on this database' END, 'servers at work: ' || count(*) FROM leases WHERE expires_at > now()`},
	{"queue", statusWarning, `
		SELECT CASE WHEN count(*) > 0 THEN count(*) || ' runs have been queued for over a minute: add a server, or raise --max-active-runs' END, 'no run is held up'
		FROM runs WHERE status = 'QUEUED' AND conversation_id IS NULL AND epoch = 0 AND created_at < now() - interval '1 minute'`},
	{"retention", statusWarning, `
		SELECT CASE WHEN size > 10e9 AND tenants > 0 THEN text || ': set some with plinth retention set' END, text FROM (
			SELECT size, tenants, 'the database takes ' || pg_size_pretty(size) || '; tenants that keep runs for ever: ' || tenants AS text FROM pg_database_size(current_database()) size,
				(SELECT count(*) AS tenants FROM tenants WHERE id NOT IN (SELECT tenant_id FROM tenant_policies WHERE retention_days > 0)) unbounded) facts`},
}

func (a *app) examineDatabase(ctx context.Context, where storage, found *findings) {
	db, version, err := a.connect(ctx, where)
	if !found.note("database", statusBroken, err, "PostgreSQL "+version) {
		return
	}
	defer db.Close()
	key, source, err := a.masterKey(where)
	if err == nil {
		err = key.Check(ctx, db)
	}
	found.note("master key", statusBroken, err, source+" opens the database")
	var installed bool
	err = errors.Join(migrations.Check(ctx, db.Pool), db.Pool.QueryRow(ctx, `SELECT to_regclass('leases') IS NOT NULL`).Scan(&installed))
	found.note("schema", statusBroken, err, "this Plinth can use it")
	checks := databaseChecks
	if !installed { // the rest read Plinth's tables, which the first start makes
		checks = checks[:3]
	}
	for _, check := range checks {
		var problem *string
		var well string
		if err = db.Pool.QueryRow(ctx, check.query).Scan(&problem, &well); problem != nil {
			err = errors.New(*problem)
		}
		found.note(check.name, check.severity, err, well)
	}
}

func (a *app) connect(ctx context.Context, where storage) (db *store.DB, version string, err error) {
	if where.url == "" {
		if where.url, _, err = localdb.Attach(ctx, localdb.Config{Dir: a.dataDir, BinDir: where.postgresBin}); err != nil {
			return nil, "", fmt.Errorf("%w: start `plinth serve` or, if the server has a --database-url, give the same here", err)
		}
	}
	if db, err = store.Open(ctx, where.url, slog.New(slog.DiscardHandler)); err != nil {
		return nil, "", err
	}
	if err = db.Pool.QueryRow(ctx, `SHOW server_version`).Scan(&version); err != nil {
		db.Close()
	}
	return db, version, err
}
