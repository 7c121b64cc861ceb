package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/fault"
	"github.com/plinth/plinth/internal/localdb"
	"github.com/plinth/plinth/internal/sso"
	"github.com/plinth/plinth/internal/telemetry"
)

// ServerConfig is what the command line decides about a server.
type ServerConfig struct {
	DatabaseURL, MasterKey      string
	OperatorEmail, BootstrapKey string
	CORSOrigins                 []string
	MaxActiveRuns, MaxRequests  int
	Telemetry                   telemetry.Config
	DrainTimeout                time.Duration
	Log                         *slog.Logger
	SSO                         sso.Config
	// KeepMasterKey is set where the data folder holds the master key.
	KeepMasterKey func(string) error
	// OnFirstStart keeps what is shown only once. If it fails, the first start is undone.
	OnFirstStart func(access.FirstStart) error
}

// Server is an open server. Serve returns once ctx has ended and the server has drained.
type Server interface {
	Serve(ctx context.Context, listener net.Listener) error
	Close()
}

type serveOptions struct {
	ServerConfig
	listen, postgresBin, logLevel, logFormat string
}

// instance is a server that this process runs.
type instance struct {
	url  string
	keys keyFiles
	// operatorKey is empty where this machine does not have it.
	operatorKey string
	// first is set on an installation's first start.
	first *access.FirstStart
}

func (a *app) serveCommand() *cobra.Command {
	var options serveOptions
	command := &cobra.Command{
		Use:   "serve",
		Short: "Run the server",
		Long: "Run the server, on a private PostgreSQL unless you give --database-url.\n" +
			"Each flag can also be set as PLINTH_<FLAG>, such as PLINTH_DATABASE_URL.",
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error {
			if err := a.flagsFromEnv(command); err != nil {
				return err
			}
			return a.host(command.Context(), options, func(_ context.Context, server instance) error {
				return a.announce(server)
			})
		},
	}
	options.addFlags(command.Flags(), "info")
	return command
}

func (o *serveOptions) addFlags(flags *pflag.FlagSet, logLevel string) {
	flags.StringVar(&o.listen, "listen", "127.0.0.1:8080", "the `address` to serve on; port 0 takes a free one")
	flags.StringSliceVar(&o.CORSOrigins, "cors-origins", nil, "the other `sites` whose pages may call the API, such as https://shop.example")
	flags.StringVar(&o.DatabaseURL, "database-url", "", "use the PostgreSQL at this `URL`, and no private one")
	flags.StringVar(&o.postgresBin, "postgres-bin", "", "the `folder` with the private PostgreSQL's programs")
	flags.StringVar(&o.OperatorEmail, "operator-email", access.DefaultOperator, "the `address` of the operator whom the first start creates")
	flags.IntVar(&o.MaxActiveRuns, "max-active-runs", 10_000, "how many runs this server works on before it queues more")
	flags.DurationVar(&o.DrainTimeout, "drain-timeout", 20*time.Second, "how long a shutdown waits for runs")
	addSSOFlags(flags, &o.SSO)
	flags.StringVar(&o.logLevel, "log-level", logLevel, "debug, info, warn or error")
	flags.StringVar(&o.logFormat, "log-format", "text", "text or json")
	flags.IntVar(&o.MaxRequests, "max-requests", 20_000, "how many operations may be under way before more get HTTP 503")
	flags.StringVar(&o.Telemetry.OTLPEndpoint, "otlp-endpoint", "", "send traces to the OTLP/HTTP collector at this `URL`")
	flags.BoolVar(&o.Telemetry.OTLPContent, "otlp-content", false, "put prompts, answers and tools' arguments in exported traces")
}

// flagsFromEnv gives each of a command's own flags that was not set the value of PLINTH_<FLAG>.
func (a *app) flagsFromEnv(command *cobra.Command) (err error) {
	command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		name := "PLINTH_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		if value := a.Getenv(name); value != "" && !flag.Changed && flag.Value.Set(value) != nil {
			err = fault.New(fault.Invalid, "%s=%s is not a valid %s", name, value, flag.Value.Type())
		}
	})
	return err
}

func (a *app) announce(server instance) error {
	key := server.keys.storable(server.operatorKey)
	a.advertise(localServer{server.url, key})
	summary := map[string]string{"url": server.url}
	if server.first != nil {
		summary["link"] = server.url + server.first.Link
	}
	return a.print(summary, func() {
		a.printf("Plinth is serving at %s\n", server.url)
		a.printFirstLink(server)
		if server.first != nil && key != "" {
			a.printf("The operator's API key is in %s. The plinth command on this machine uses it.\n", server.keys.path(operatorKeyName))
		}
	})
}

func (a *app) printFirstLink(server instance) {
	if server.first != nil {
		a.printf("This one-time link sets the password of the operator, %s:\n  %s\n", server.first.Email, server.url+server.first.Link)
	}
}

// host runs a server until ctx ends. It calls ready once requests are answered, and stops if that fails.
func (a *app) host(ctx context.Context, options serveOptions, ready func(context.Context, instance) error) (err error) {
	go sizeHeap(ctx)
	config, err := a.serverConfig(options)
	if err != nil {
		return err
	}
	// The port comes first, so that a taken one leaves everything untouched.
	listener, err := listen(ctx, options.listen)
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()

	keys := newKeyFiles(a.dataDir, config)
	if config.MasterKey == "" {
		config.KeepMasterKey = func(all string) error { return keys.write(masterKeyName, all) }
	}
	if config.MasterKey, err = keys.master(); err != nil {
		return err
	}
	if config.DatabaseURL == "" {
		db, startErr := localdb.Start(ctx, localdb.Config{Dir: a.dataDir, BinDir: options.postgresBin, Log: config.Log})
		if startErr != nil {
			return startErr
		}
		defer func() { err = errors.Join(err, db.Close()) }()
		config.DatabaseURL = db.URL
	}

	running := instance{url: localURL(listener), keys: keys}
	config.OnFirstStart = func(first access.FirstStart) error {
		running.first = &first
		if keys.storable(first.Key) == "" {
			return nil
		}
		return keys.write(operatorKeyName, first.Key)
	}
	server, err := a.OpenServer(ctx, config)
	if err != nil {
		return err
	}
	defer server.Close()
	stored, _ := keys.read(operatorKeyName) // another machine may have made the first start
	running.operatorKey = cmp.Or(stored, config.BootstrapKey)

	defer a.withdraw(running.url)
	return serveWhile(ctx, server, listener, func(ctx context.Context) error { return ready(ctx, running) })
}

func serveWhile(ctx context.Context, server Server, listener net.Listener, ready func(context.Context) error) error {
	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error)
	go func() {
		err := server.Serve(serving, listener)
		stop()
		served <- err
	}()
	if err := ready(serving); err != nil && serving.Err() == nil {
		stop()
		return errors.Join(err, <-served)
	}
	return <-served
}

func (a *app) serverConfig(options serveOptions) (ServerConfig, error) {
	config := options.ServerConfig
	var level slog.Level
	if level.UnmarshalText([]byte(options.logLevel)) != nil {
		return config, fault.New(fault.Invalid, "--log-level is debug, info, warn or error, not %q", options.logLevel)
	}
	if config.MaxActiveRuns < 1 || config.MaxRequests < 1 || config.DrainTimeout <= 0 {
		return config, fault.New(fault.Invalid, "--max-active-runs, --max-requests and --drain-timeout must be above 0")
	}
	config.SSO.ClientSecret = strings.TrimSpace(a.Getenv("PLINTH_OIDC_CLIENT_SECRET"))
	switch options.logFormat {
	case "text":
		config.Log = slog.New(slog.NewTextHandler(a.Stderr, &slog.HandlerOptions{Level: level}))
	case "json":
		config.Log = slog.New(slog.NewJSONHandler(a.Stderr, &slog.HandlerOptions{Level: level}))
	default:
		return config, fault.New(fault.Invalid, "--log-format is text or json, not %q", options.logFormat)
	}
	config.Telemetry.MetricsToken = strings.TrimSpace(a.Getenv("PLINTH_METRICS_TOKEN"))
	config.MasterKey, config.BootstrapKey = a.Getenv("PLINTH_MASTER_KEY"), strings.TrimSpace(a.Getenv("PLINTH_BOOTSTRAP_KEY"))
	return config, nil
}

func listen(ctx context.Context, address string) (net.Listener, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fault.New(fault.Conflict, "the address %s is already in use: stop what listens there, or choose another with --listen", address)
	}
	if err != nil {
		return nil, fmt.Errorf("--listen needs an address of this machine, such as 127.0.0.1:8080: %w", err)
	}
	return listener, nil
}

// localURL is how this machine reaches the listener.
func localURL(listener net.Listener) string {
	address := *listener.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	return "http://" + address.String()
}
