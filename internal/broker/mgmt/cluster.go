package mgmt

import (
	"context"
	"slices"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/opt"
)

// Overview is the broker as a whole, as far as the user may see it.
type Overview struct {
	Version     broker.Version
	ClusterName string
	Node        string // the one that answered
	Statistics  bool   // false: no consumers, channels or rates are reported
	Rates       bool

	Ready, Unacked                                      opt.Opt[int64]
	Queues, Exchanges, Connections, Channels, Consumers opt.Opt[int64]

	Publish, Deliver, Ack, Redeliver, Dropped, Returned Flow
}

// Overview returns the broker's version and totals. rabbit-hole's Overview lacks the
// cluster's name and the statistics mode, and reads a total that is not kept as 0.
func (api API) Overview(ctx context.Context) (Overview, error) {
	o, err := api.getObject(ctx, "overview", nil)
	if err != nil {
		return Overview{}, err
	}
	messages, objects, statistics := o.child("queue_totals"), o.child("object_totals"), !o.flag("disable_stats")
	return Overview{
		Version: broker.Version(o.text("rabbitmq_version")), ClusterName: o.text("cluster_name"), Node: o.text("node"),
		Statistics: statistics, Rates: statistics && o.text("rates_mode") != "none",
		Ready: messages.count("messages_ready"), Unacked: messages.count("messages_unacknowledged"),
		Queues: objects.count("queues"), Exchanges: objects.count("exchanges"),
		Connections: objects.count("connections"),
		Channels:    objects.count("channels"), Consumers: objects.count("consumers"),
		Publish: o.flow("publish"), Deliver: o.flow("deliver_get"), Ack: o.flow("ack"), Redeliver: o.flow("redeliver"),
		Dropped: o.flow("drop_unroutable"), Returned: o.flow("return_unroutable"),
	}, nil
}

// Node is a member of the cluster.
type Node struct {
	Name                   string
	Running, Draining      bool
	MemoryAlarm, DiskAlarm bool     // to be believed only when MemoryUsed is known
	Partitions             []string // the nodes that it cannot reach

	MemoryUsed, MemoryLimit, DiskFree, DiskLimit opt.Opt[int64]
}

// Nodes lists the cluster's nodes. It needs the monitoring tag. rabbit-hole's NodeInfo
// lacks being_drained, and gives a node that is down 0 bytes of free disk.
func (api API) Nodes(ctx context.Context) ([]Node, error) {
	query := columns(
		"name,running,being_drained,mem_alarm,disk_free_alarm,partitions,mem_used,mem_limit,disk_free,disk_free_limit")
	return getList(ctx, api, "nodes", query, func(o object) Node {
		return Node{
			Name: o.text("name"), Running: o.flag("running"), Draining: o.flag("being_drained"),
			MemoryAlarm: o.flag("mem_alarm"), DiskAlarm: o.flag("disk_free_alarm"), Partitions: o.texts("partitions"),
			MemoryUsed: o.count("mem_used"), MemoryLimit: o.count("mem_limit"),
			DiskFree: o.count("disk_free"), DiskLimit: o.count("disk_free_limit"),
		}
	})
}

// Vhosts names the vhosts that the user may see.
func (api API) Vhosts(ctx context.Context) ([]string, error) { return api.client.Vhosts(ctx) }

// MemoryAlarmed reports whether any node is known to have a memory alarm. Unlike the list of nodes, it is current.
func (api API) MemoryAlarmed(ctx context.Context) bool {
	check, _ := broker.Call(ctx, api.client, (*rabbithole.Client).HealthCheckAlarms)
	return slices.ContainsFunc(check.Alarms, func(a rabbithole.AlarmInEffect) bool { return a.Resource == "memory" })
}

// Alarmed reports whether any node has a resource alarm. Unlike the list of nodes it needs no tag.
func (api API) Alarmed(ctx context.Context) opt.Opt[bool] {
	check, err := broker.Call(ctx, api.client, (*rabbithole.Client).HealthCheckAlarms)
	if err != nil || check.Status == "" {
		return opt.Opt[bool]{}
	}
	return opt.Some(!check.Ok())
}
