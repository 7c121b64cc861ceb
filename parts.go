package plinth

import (
	"context"
	"maps"
	"net/netip"

	"github.com/riverqueue/river"

	"github.com/plinth/plinth/engine"
	"github.com/plinth/plinth/graph"
	"github.com/plinth/plinth/internal/access"
	"github.com/plinth/plinth/internal/extension"
	"github.com/plinth/plinth/internal/limits"
	"github.com/plinth/plinth/internal/outbound"
	"github.com/plinth/plinth/internal/retention"
	"github.com/plinth/plinth/internal/script"
	"github.com/plinth/plinth/internal/webhook"
	"github.com/plinth/plinth/knowledge"
	"github.com/plinth/plinth/providers"
	"github.com/plinth/plinth/providers/monitor"
	"github.com/plinth/plinth/providers/protocols"
	"github.com/plinth/plinth/providers/sharing"
	"github.com/plinth/plinth/release"
	"github.com/plinth/plinth/tools"
)

// startParts builds what runs agents. Each part registers how it stops, with onDrain or onClose.
func (s *Server) startParts(ctx context.Context, config Config, own *extension.Set, api *graph.Resolver) error {
	guard := outbound.New(openedRanges(api.Access))
	api.DB.Bus.Subscribe(access.TenantTopic, func(string) { guard.Reset() })

	catalog := release.New(api.DB, api.Vault)
	catalog.Functions, catalog.Registered = own.Environment().Functions, own.Environment().Registered
	api.Limiter = limits.New(api.DB, config.Logger)
	s.onClose(api.Limiter.Close)
	s.onClose(retention.Start(api.DB, config.Logger))
	api.ModelShares = sharing.New(api.DB, catalog, api.Limiter)
	catalog.Permit = api.ModelShares.Permit
	switches := monitor.NewSwitchLog(api.DB, config.Logger)
	s.onClose(switches.Close)
	router := providers.NewRouter(providers.Config{
		Catalog: catalog, Secrets: api.Vault, Outbound: guard, OnSwitch: switches.Record,
		Protocols: own.WithProtocols(protocols.All()), Strategies: own.Routing, Limits: api.Limiter, Shares: api.ModelShares,
	})
	api.Models = &monitor.Monitor{DB: api.DB, Catalog: catalog, Router: router}
	api.Knowledge = knowledge.New(knowledge.Config{
		DB: api.DB, Models: knowledgeModels{router}, Sealer: api.Vault.Key(), Current: catalog.Current, Log: config.Logger,
	})
	s.onClose(api.Knowledge.Close)
	registry := tools.New(tools.Config{
		DB: api.DB, Secrets: api.Vault, Outbound: guard, Limits: api.Limiter.Pool(),
		Current: catalog.Current, RefreshTools: catalog.RefreshTools, Hosted: append(own.HostedTools(), searchTool(api.Knowledge)),
	})
	s.onClose(registry.Close)
	catalog.Tools, api.Tools, api.Catalog = registry, registry, catalog
	scripts := script.NewPool(script.Config{})
	s.onClose(scripts.Close)
	catalog.Scripts = scripts

	api.Engine = engine.New(engine.Config{
		DB: api.DB, Resolver: catalog, Models: router, Tools: registry, Scripts: scripts,
		Functions: own.Functions, ContextStrategies: own.Context, BeforeRun: own.BeforeRun,
		MaxActiveRuns: config.MaxActiveRuns, Log: config.Logger,
		Limits: api.Limiter, Observers: append(s.telemetry.Observers(), s.afterRun(own.AfterRun)), TraceParentOf: s.telemetry.ParentOf,
	})
	api.Releases = release.NewPipeline(catalog, api.Engine, router, config.Logger)
	s.onClose(api.Releases.Close)
	api.Canaries = release.NewRollouts(api.Releases)
	s.onClose(api.Canaries.Close)
	api.Engine.Splitter = api.Canaries
	if err := api.Engine.Open(ctx); err != nil {
		return err
	}
	s.onDrain(func(ctx context.Context) error {
		api.Engine.Drain(ctx)
		return nil
	})

	workers := river.NewWorkers()
	api.Releases.AddWorkers(workers)
	api.Engine.AddWorkers(workers)
	webhook.AddWorker(workers, api.Vault, guard)
	api.Knowledge.AddWorkers(workers)
	queues := engine.Queues()
	maps.Copy(queues, knowledge.Queues())
	maps.Copy(queues, release.Queues())
	api.Canaries.AddWorkers(workers, queues)
	queues[river.QueueDefault] = river.QueueConfig{MaxWorkers: 16}
	jobs, err := api.DB.StartJobs(ctx, workers, queues, config.Logger)
	if err == nil {
		s.onDrain(jobs.StopAndCancel) // a canceled job is tried again, here or on another server
	}
	return err
}

// openedRanges gives the default tenant, which is the operator's own, every private range.
func openedRanges(tenants *access.Service) outbound.Opened {
	return func(ctx context.Context, tenantID string) ([]netip.Prefix, error) {
		tenant, err := tenants.Tenant(ctx, tenantID)
		if err != nil {
			return nil, err
		}
		if tenant.Name == access.DefaultTenant {
			return outbound.Private, nil
		}
		ranges := make([]netip.Prefix, len(tenant.PrivateRanges))
		for i, text := range tenant.PrivateRanges {
			if ranges[i], err = netip.ParsePrefix(text); err != nil {
				return nil, err
			}
		}
		return ranges, nil
	}
}
