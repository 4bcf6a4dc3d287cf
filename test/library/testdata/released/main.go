// This program uses every name that the first release exported. It only has to compile.
package main

import (
	"context"
	"crypto/tls"
	"io"
	"time"

	"github.com/bolthole-dev/bolthole/cmd"
	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/inspect"
	"github.com/bolthole-dev/bolthole/redrive"
	"github.com/bolthole-dev/bolthole/tui"
)

// are requires values to be of a type.
func are[T any](...T) {}

var ctx = context.Background()

func main() {
	are[func() int](cmd.Main)
	useConfig()
	useRedrive(useInspect())
	useTUI()
}

func useConfig() {
	are[func(string, map[string]string) (string, error)](config.Add)
	are[func() ([]string, string, error)](config.Contexts)
	are[func(string) error](config.Use)
	are[func(map[string]string) (*config.Settings, error)](config.Resolve)
	are[func(*config.Settings, context.Context) (config.Credentials, error)]((*config.Settings).Credentials)
	var s config.Settings
	are[string](s.Context, s.Colour, s.Vhost, s.User, s.APIUser)
	are[[]string](s.AMQP, s.API, s.Notes, s.Flags)
	are[bool](s.AMQPGuessed, s.APIGuessed, s.External, s.ReadOnly)
	are[time.Duration](s.Timeout)
	are(s.Conventions, []config.Convention{{Name: "", Origin: "", Error: "", ErrorType: "", Stack: "", Retries: ""}})
	are(s.Values, []config.Value{{Key: "", Text: "", Source: ""}})
	are(config.Credentials{Password: "", APIPassword: "", Token: "", TLS: &tls.Config{}})
}

func useInspect() (s *inspect.Snapshot) {
	req := inspect.Request{
		Queue: "", Filter: nil, IDs: []string{}, Limit: 0, Scan: 0, ScanBytes: int64(0), MaxBody: int64(0),
		Force: false, From: "", Conventions: tui.Options{}.Conventions, Progress: func(int, int) {},
	}
	s, _ = inspect.Export(ctx, nil, req, io.Discard)
	are[*inspect.Snapshot](s)
	s, _ = inspect.Peek(ctx, tui.Options{}.Client, req)
	are[error](inspect.WriteLetters(io.Discard, s.Letters))
	are[int](s.Depth, s.Scanned, s.Matched, s.Renewed, s.Report.Depth)
	are[bool](s.Complete, s.Cut, s.Offset.Known, req.Selective())
	are[[]string](s.InDoubt, s.Warnings, s.Effects, req.Flags())
	are[int64](s.Offset.Value, s.Queue.Ready.Value, s.Letters[0].Redrives)
	are[string](s.Queue.Name, s.Letters[0].ID, s.Letters[0].Origin, s.Letters[0].ErrorText())
	are[time.Time](s.ReadAt, s.Letters[0].DiedAt)
	return s
}

func useRedrive(s *inspect.Snapshot) {
	req := redrive.Request{
		Request: inspect.Request{}, Drop: false, File: io.ReadSeeker(nil), ToQueue: "", ToExchange: "", Key: "",
		EmptyKey: false, Rate: 0.5, MaxDepth: 0, Canary: 0, CanaryWait: time.Second, SetHeaders: map[string]string{},
		KeepRetries: false, Verbatim: false, MoveUserID: false, Body: []byte{}, Reason: "", Context: "",
	}
	are[error](req.Check(ctx, nil))
	plan, _ := redrive.Prepare(ctx, nil, req)
	again, _ := redrive.PrepareFor(ctx, nil, req, s.Letters)
	are[*redrive.Plan](plan, again)
	are[func() (redrive.Result, error)](plan.Forecast)
	are[func(context.Context, func(redrive.Progress)) (redrive.Result, error)](plan.Run)
	are(redrive.Progress{Done: 0, Total: 0, Rate: 0.5, Left: time.Second, Waiting: ""})
	r, _ := redrive.Run(ctx, nil, req, func(*redrive.Plan) {}, func(redrive.Progress) {})
	are[string](r.Run, r.Backup, r.Restore, plan.Command())
	are[bool](r.DryRun, r.Copied, r.Offset.Known)
	are[int](r.Scanned, r.Matched, r.Moved, r.Kept, r.Stayed, r.InDoubt, plan.Count())
	are[[]string](r.InDoubtIDs, r.Warnings, r.Lines(), plan.Lines())
	are[time.Duration](r.Elapsed)
}

func useTUI() {
	are[error](tui.Run(ctx, tui.Options{
		Client: nil, Context: "", Colour: "", Conventions: nil, Force: false, Contexts: []string{},
		Switch: func(context.Context, string) (tui.Options, error) { return tui.Options{}, nil },
		Extra:  []tui.Action{{Key: "", Label: "", Do: func() (string, error) { return "", nil }}},
		In:     io.Reader(nil), Out: io.Discard, Env: []string{},
	}))
}
