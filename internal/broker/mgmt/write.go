package mgmt

import (
	"context"
	"net/http"
	"net/url"
	"slices"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
)

// Read-only mode refuses every call in this file but MaySetPolicies. Each acts in the client's vhost.

// PutPolicy sets a policy.
func (api API) PutPolicy(ctx context.Context, p Policy) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		return admin.PutPolicy(api.client.Vhost(), p.Name, rabbithole.Policy{
			Pattern: p.Pattern, ApplyTo: p.ApplyTo, Priority: int(p.Priority),
			Definition: rabbithole.PolicyDefinition(p.Definition),
		})
	})
}

// DeletePolicy removes a policy.
func (api API) DeletePolicy(ctx context.Context, name string) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		return admin.DeletePolicy(api.client.Vhost(), name)
	})
}

// MaySetPolicies reports whether the user has a tag that permits PutPolicy.
func (api API) MaySetPolicies(ctx context.Context) (bool, error) {
	tags, err := api.client.Tags(ctx)
	return slices.Contains(tags, "policymaker") || slices.Contains(tags, "administrator"), err
}

// DeclareClassicQueue makes a durable one, whatever the vhost's default type.
func (api API) DeclareClassicQueue(ctx context.Context, name string) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		settings := rabbithole.QueueSettings{Type: string(Classic), Durable: true}
		return admin.DeclareQueue(api.client.Vhost(), name, settings)
	})
}

// DeclareFanout makes a durable exchange.
func (api API) DeclareFanout(ctx context.Context, name string) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		settings := rabbithole.ExchangeSettings{Type: "fanout", Durable: true}
		return admin.DeclareExchange(api.client.Vhost(), name, settings)
	})
}

// Bind leads a key from an exchange to a queue.
func (api API) Bind(ctx context.Context, exchange, key, queue string) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		return admin.DeclareBinding(api.client.Vhost(), rabbithole.BindingInfo{
			Source: exchange, Destination: queue, DestinationType: "queue", RoutingKey: key,
		})
	})
}

// CloseConnection closes a client's connection.
func (api API) CloseConnection(ctx context.Context, name string) error {
	return api.client.Change(ctx, func(admin *rabbithole.Client) (*http.Response, error) {
		return admin.CloseConnection(name)
	})
}

// RestartShovel restarts a dynamic shovel, for which rabbit-hole has no call.
func (api API) RestartShovel(ctx context.Context, name string) error {
	return api.client.Delete(ctx, api.scoped("shovels/vhost")+"/"+url.PathEscape(name)+"/restart")
}
