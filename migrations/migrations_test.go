package migrations_test

import (
	"cmp"
	"slices"
	"testing"

	"entgo.io/ent/dialect"
	"entgo.io/ent/schema/field"
	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"

	"github.com/plinth/plinth/ent/migrate"
	"github.com/plinth/plinth/internal/dbtest"
	"github.com/plinth/plinth/internal/store"
	"github.com/plinth/plinth/migrations"
)

func texts(t *testing.T, db *store.DB, query string) []string {
	rows, err := db.Pool.Query(t.Context(), query)
	require.NoError(t, err)
	found, err := pgx.CollectRows(rows, pgx.RowTo[string])
	require.NoError(t, err)
	return found
}

func TestEntAgreesWithTheMigrations(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t)
	sqlTypes := map[field.Type]string{
		field.TypeString: "text", field.TypeEnum: "text", field.TypeBool: "bool", field.TypeTime: "timestamptz", field.TypeJSON: "jsonb",
		field.TypeBytes: "bytea", field.TypeInt: "int", field.TypeInt64: "int", field.TypeFloat64: "float8",
	}
	var declared []string
	for _, table := range migrate.Tables {
		for _, column := range table.Columns {
			line := table.Name + "." + column.Name + " " + cmp.Or(column.SchemaType[dialect.Postgres], sqlTypes[column.Type])
			if column.Nullable {
				line += " null"
			}
			declared = append(declared, line)
		}
	}
	migrated := texts(t, db, `
		SELECT table_name || '.' || column_name || ' ' || regexp_replace(udt_name, '^int\d', 'int') || CASE is_nullable WHEN 'YES' THEN ' null' ELSE '' END
		FROM information_schema.columns
		WHERE table_name NOT IN ('attachments', 'browser_tokens')
		  AND table_name NOT IN ('limits', 'allowances', 'tenant_policies', 'model_shares', 'usage_quarters', 'usage_sums', 'unsummed_runs')
		  AND table_schema = 'public' AND table_name NOT LIKE 'river%' AND table_name NOT LIKE 'knowledge%' AND table_name NOT LIKE 'rollout\_%'
		  AND table_name NOT IN ('schema_versions', 'installation', 'master_key_holders', 'sign_in_attempts', 'journal', 'leases')`)
	slices.Sort(declared)
	slices.Sort(migrated)
	require.Equal(t, declared, migrated)
}

func TestReferencesBetweenATenantsRowsIncludeTheTenant(t *testing.T) {
	t.Parallel()
	references := texts(t, dbtest.New(t), `
		SELECT pg_get_constraintdef(oid) FROM pg_constraint
		WHERE contype = 'f' AND confrelid IN (SELECT attrelid FROM pg_attribute WHERE attname = 'tenant_id')`)
	require.NotEmpty(t, references)
	for _, reference := range references {
		require.Regexp(t, `^FOREIGN KEY \(tenant_id, \w+\) REFERENCES \w+\(tenant_id, `, reference)
	}
}

func TestServersThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	url := dbtest.EmptyURL(t)
	var servers errgroup.Group
	for range 3 {
		db := dbtest.Open(t, url)
		servers.Go(func() error { return migrations.Apply(t.Context(), db.Pool) })
	}
	require.NoError(t, servers.Wait())
	require.Equal(t, []string{"river_job", "runs"},
		texts(t, dbtest.Open(t, url), `SELECT tablename FROM pg_tables WHERE tablename IN ('runs', 'river_job') ORDER BY 1`))
}

func TestANewerSchemaIsRefused(t *testing.T) {
	t.Parallel()
	db := dbtest.New(t)
	require.NoError(t, migrations.Apply(t.Context(), db.Pool))
	_, err := db.Pool.Exec(t.Context(), `INSERT INTO schema_versions (version_id, is_applied) VALUES (999, true)`)
	require.NoError(t, err)
	require.ErrorContains(t, migrations.Apply(t.Context(), db.Pool), "schema version 999")
}

func TestADatabasesOwnerIsToldToHavePgvectorCreated(t *testing.T) {
	t.Parallel()
	url := dbtest.EmptyURL(t)
	superuser := dbtest.Open(t, url)
	// This role is built in, and may do all that an ordinary owner may in the schema public.
	owner := dbtest.Open(t, url+"&role=pg_database_owner")
	require.ErrorContains(t, migrations.Apply(t.Context(), owner.Pool), "have a superuser run CREATE EXTENSION vector")
	_, err := superuser.Pool.Exec(t.Context(), `CREATE EXTENSION vector`)
	require.NoError(t, err)
	require.NoError(t, migrations.Apply(t.Context(), owner.Pool))
}
