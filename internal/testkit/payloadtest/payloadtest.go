// Package payloadtest writes one order in every format, with each format's own library.
package payloadtest

import (
	"bytes"
	"context"
	"embed"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/bufbuild/protocompile"
	"github.com/bufbuild/protocompile/linker"
	"github.com/fxamacker/cbor/v2"
	"github.com/tinylib/msgp/msgp"
	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

//go:embed schemas
var schemas embed.FS

// Schemas writes the schemas to a new folder, and returns the files of an Order.
func Schemas(t testing.TB) (protoFile, avroFile string) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, schemas); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "schemas/shop/v1/order.proto"), filepath.Join(dir, "schemas/order.avsc")
}

// Order is shop.v1.Order.
type Order struct {
	ID       string `json:"order_id" avro:"order_id" xml:"order_id"`
	Customer int64  `json:"customer" avro:"customer" xml:"customer"`
	Status   string `json:"status" avro:"status" xml:"status"`
	Total    Money  `json:"total" avro:"total" xml:"total"`
	Items    []Item `json:"items" avro:"items" xml:"items"`
}

// Money is an Order's total.
type Money struct {
	Currency string `json:"currency" avro:"currency" xml:"currency,attr"`
	Cents    int64  `json:"cents" avro:"cents" xml:",chardata"`
}

// Item is a line of an Order.
type Item struct {
	SKU   string `json:"sku" avro:"sku" xml:"sku"`
	Count int32  `json:"count" avro:"count" xml:"count"`
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(err error) { must(0, err) }

func (o Order) JSON() []byte     { return must(json.Marshal(o)) }
func (o Order) CBOR() []byte     { return must(cbor.Marshal(o)) }
func (o Order) XML() []byte      { return must(xml.Marshal(o)) }
func (o Order) Protobuf() []byte { return Protobuf("Order", string(o.JSON())) }
func (o Order) Avro() []byte     { return must(avroSchema().Encode(o)) }

func (o Order) MessagePack() []byte {
	text := func(b []byte, key, value string) []byte { return msgp.AppendString(msgp.AppendString(b, key), value) }
	number := func(b []byte, key string, n int64) []byte { return msgp.AppendInt64(msgp.AppendString(b, key), n) }
	b := text(number(text(msgp.AppendMapHeader(nil, 5), "order_id", o.ID), "customer", o.Customer), "status", o.Status)
	b = msgp.AppendMapHeader(msgp.AppendString(b, "total"), 2)
	b = number(text(b, "currency", o.Total.Currency), "cents", o.Total.Cents)
	b = msgp.AppendArrayHeader(msgp.AppendString(b, "items"), uint32(len(o.Items)))
	for _, item := range o.Items {
		b = number(text(msgp.AppendMapHeader(b, 2), "sku", item.SKU), "count", int64(item.Count))
	}
	return b
}

var avroSchema = sync.OnceValue(func() *avro.Schema {
	return must(avro.Parse(string(must(schemas.ReadFile("schemas/order.avsc")))))
})

// AvroContainer is a container file with a block for each order. A nil codec does not compress.
func AvroContainer(codec ocf.Codec, orders ...Order) []byte {
	var file bytes.Buffer
	var options []ocf.WriterOpt
	if codec != nil {
		options = append(options, ocf.WithCodec(codec))
	}
	w := must(ocf.NewWriter(&file, avroSchema(), options...))
	for _, o := range orders {
		check(w.Encode(o))
		check(w.Flush())
	}
	check(w.Close())
	return file.Bytes()
}

// ProtoFile is shop/v1/order.proto.
var ProtoFile = sync.OnceValue(func() linker.File {
	open := func(name string) (io.ReadCloser, error) { return schemas.Open("schemas/" + name) }
	resolver := protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: open})
	return must((&protocompile.Compiler{Resolver: resolver}).Compile(context.Background(), "shop/v1/order.proto"))[0]
})

// Protobuf encodes a message of ProtoFile that is given in Protobuf's own JSON.
func Protobuf(name protoreflect.Name, text string) []byte {
	m := dynamicpb.NewMessage(ProtoFile().Messages().ByName(name))
	check(protojson.UnmarshalOptions{Resolver: linker.ResolverFromFile(ProtoFile())}.Unmarshal([]byte(text), m))
	return must(proto.MarshalOptions{Deterministic: true}.Marshal(m))
}
