package mgmt

import (
	"cmp"
	"context"
	"net/url"
	"slices"
)

// MemoryUse is the bytes that one of the broker's categories, or one queue, takes.
type MemoryUse struct {
	Name  string
	Vhost string // of a queue
	Bytes int64
}

// NodeMemory is what a node's memory goes to, largest first.
type NodeMemory struct {
	Categories []MemoryUse // by the names that rabbitmq-diagnostics memory_breakdown uses
	Queues     []MemoryUse // of every vhost that the user may see, with the message bodies that they keep in memory
}

// NodeMemory asks a node, which takes it a moment. It needs the monitoring tag. rabbit-hole has no such call.
func (api API) NodeMemory(ctx context.Context, node string) (m NodeMemory, err error) {
	o, err := api.getObject(ctx, "nodes/"+url.PathEscape(node)+"/memory", nil)
	if err != nil {
		return m, err
	}
	categories := o.child("memory")
	for name := range categories {
		if bytes := categories.count(name); bytes.Known {
			m.Categories = append(m.Categories, MemoryUse{Name: name, Bytes: bytes.Value})
		}
	}
	query := columns("name,vhost,node,memory,message_bytes_ram")
	m.Queues, err = getList(ctx, api, "queues", query, func(o object) MemoryUse {
		if o.text("node") != node {
			return MemoryUse{}
		}
		return MemoryUse{o.text("name"), o.text("vhost"), o.count("memory").Value + o.count("message_bytes_ram").Value}
	})
	m.Queues = slices.DeleteFunc(m.Queues, func(u MemoryUse) bool { return u.Bytes == 0 })
	for _, uses := range [][]MemoryUse{m.Categories, m.Queues} {
		slices.SortFunc(uses, func(a, b MemoryUse) int {
			return cmp.Or(cmp.Compare(b.Bytes, a.Bytes), cmp.Compare(a.Name, b.Name))
		})
	}
	return m, err
}
