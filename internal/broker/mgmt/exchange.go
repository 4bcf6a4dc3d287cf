package mgmt

import (
	"context"
	"net/url"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Exchange is an exchange; the default one has the name "".
type Exchange struct {
	Name, Vhost                   string
	Type                          string
	Durable, AutoDelete, Internal bool
	Arguments                     amqp.Table
	Policy                        string

	Alternate        Setting[string]
	AlternateUnknown bool // a policy applies whose definition could not be read

	// Both count only what channels publish straight to this exchange. They
	// are unknown until something is.
	PublishIn, PublishOut Flow
}

// Exchanges lists the exchanges, with alternate exchanges set by policy too.
// rabbit-hole's ExchangeInfo lacks the policy's name.
func (api API) Exchanges(ctx context.Context) ([]Exchange, error) {
	exchanges, err := getList(ctx, api, api.scoped("exchanges"), nil, readExchange)
	needsPolicy := func(e Exchange) bool { return e.Policy != "" && e.Name != "" && !e.Alternate.Set() }
	if !slices.ContainsFunc(exchanges, needsPolicy) {
		return exchanges, err
	}
	policies, _ := api.Policies(ctx) // without them the exchanges are still worth having
	index := newPolicyIndex(policies, nil)
	for i, e := range exchanges {
		if needsPolicy(e) {
			policy, found := named(index.byVhost[e.Vhost], e.Policy)
			exchanges[i].Alternate = alternateBy(policy)
			exchanges[i].AlternateUnknown = !found
		}
	}
	return exchanges, nil
}

func readExchange(o object) Exchange {
	arguments := o.table("arguments")
	return Exchange{
		Name: o.text("name"), Vhost: o.text("vhost"), Type: o.text("type"),
		Durable: o.flag("durable"), AutoDelete: o.flag("auto_delete"), Internal: o.flag("internal"),
		Arguments: arguments, Policy: o.text("policy"),
		Alternate: textSetting(arguments["alternate-exchange"], FromArgument),
		PublishIn: o.flow("publish_in"), PublishOut: o.flow("publish_out"),
	}
}

func alternateBy(p Policy) Setting[string] {
	return textSetting(p.Definition["alternate-exchange"], FromPolicy)
}

// Binding leads from an exchange to a queue or to another exchange.
type Binding struct {
	Vhost       string
	Source      string
	Destination string
	ToExchange  bool
	Key         string
	Arguments   amqp.Table
}

// Bindings lists the bindings, but for the default exchange's one to each queue.
// rabbit-hole reads the arguments 1 and 1.0 alike and rounds large integers, so it
// cannot say what a headers exchange matches.
func (api API) Bindings(ctx context.Context) ([]Binding, error) {
	query := columns("source,vhost,destination,destination_type,routing_key,arguments")
	bindings, err := getList(ctx, api, api.scoped("bindings"), query, readBinding)
	return slices.Clone(slices.DeleteFunc(bindings, func(b Binding) bool { return b.Source == "" })), err
}

// BindingsFrom lists those of one exchange.
func (api API) BindingsFrom(ctx context.Context, exchange string) ([]Binding, error) {
	return getList(ctx, api, api.scoped("exchanges")+"/"+url.PathEscape(exchange)+"/bindings/source", nil, readBinding)
}

func readBinding(o object) Binding {
	if o.text("source") == "" {
		return Binding{}
	}
	return Binding{
		Vhost: o.text("vhost"), Source: o.text("source"), Destination: o.text("destination"),
		ToExchange: o.text("destination_type") == "exchange", Key: o.text("routing_key"),
		Arguments: o.tableOrNil("arguments"),
	}
}
