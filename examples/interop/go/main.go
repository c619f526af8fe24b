// Calls Nearwise from Go. run.sh generates the stubs and runs this.
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"math"
	"os"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	nw "example/gen/nearwise/v1"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func findDuplicates(ctx context.Context, conn *grpc.ClientConn) {
	const name = "go-notes"
	collections := nw.NewCollectionServiceClient(conn)
	must(collections.CreateCollection(ctx, &nw.CreateCollectionRequest{
		Collection: name,
		Measure:    &nw.Measure{Name: nw.MeasureName_MEASURE_NAME_JACCARD},
		Replace:    true,
	}))
	ids := []int64{1<<53 + 1, 1<<53 + 3, 7}
	must(collections.Upsert(ctx, &nw.UpsertRequest{
		Collection: name,
		Ids:        &nw.Keys{Integers: ids},
		Items:      &nw.Items{Texts: []string{"the quick brown fox", "quick brown fox", "a lazy dog"}},
	}))

	reply := must(nw.NewSearchServiceClient(conn).Search(ctx, &nw.SearchRequest{
		Collection: name,
		Query:      &nw.SearchRequest_Id{Id: &nw.Key{Value: &nw.Key_Integer{Integer: ids[0]}}},
		Options:    &nw.SearchOptions{Threshold: proto.Float64(0.5)},
	}))
	for _, hit := range reply.Hits {
		fmt.Printf("duplicate of %d: %d at %g\n", ids[0], hit.Id.GetInteger(), hit.Score)
	}
}

func inline(items *nw.Items) *nw.Operand {
	return &nw.Operand{Source: &nw.Operand_Items{Items: items}}
}

func vector(values ...float64) *nw.Operand {
	return inline(&nw.Items{Dense: &nw.DenseRows{Width: int64(len(values)), Values: values}})
}

func compareDistributions(ctx context.Context, conn *grpc.ClientConn) {
	compare := func(name nw.MeasureName, left, right *nw.Operand) *nw.CompareResponse {
		request := &nw.CompareRequest{Left: left, Right: right, Measure: &nw.Measure{Name: name}}
		return must(nw.NewCompareServiceClient(conn).Compare(ctx, request))
	}
	kl := compare(nw.MeasureName_MEASURE_NAME_KL, vector(0.75, 0.25), vector(0.5, 0.5))
	fmt.Printf("kl: %.5f %s\n", kl.Scores[0], kl.Computed.Unit)
	if math.IsInf(compare(nw.MeasureName_MEASURE_NAME_KL, vector(1, 0), vector(0, 1)).Scores[0], 1) {
		fmt.Println("kl where the right side has a zero: infinite")
	}
	if math.IsNaN(compare(nw.MeasureName_MEASURE_NAME_COSINE, vector(0, 0), vector(1, 2)).Scores[0]) {
		fmt.Println("cosine of a zero vector: undefined")
	}
}

func nodes(names ...string) *nw.Keys {
	return &nw.Keys{Strings: names}
}

func measureRoads(ctx context.Context, conn *grpc.ClientConn) {
	const name = "go-roads"
	graphs := nw.NewGraphServiceClient(conn)
	edges := &nw.Edges{
		Sources: nodes("A", "B", "C"),
		Targets: nodes("B", "C", "D"),
		Weights: []float64{2, 2, 2},
	}
	must(graphs.CreateGraph(ctx, &nw.CreateGraphRequest{Graph: name, Edges: edges, Replace: true}))
	request := &nw.DistancesRequest{Graph: name, Sources: nodes("A"), Targets: nodes("D")}
	fmt.Println("distance from A to D:", must(graphs.Distances(ctx, request)).Distances[0])

	var trailer metadata.MD
	request.Targets = nodes("Z")
	_, err := graphs.Distances(ctx, request, grpc.Trailer(&trailer))
	if status.Code(err) == codes.NotFound {
		fmt.Println("unknown node:", trailer.Get("nearwise-reason")[0])
	}
}

// The 8 MB of scores arrive in parts, so the default message limit of 4 MiB is enough.
func streamMatrix(ctx context.Context, conn *grpc.ClientConn) {
	sets := &nw.Items{}
	for member := int64(0); member < 1000; member++ {
		set := &nw.Item_Set{Set: &nw.Keys{Integers: []int64{member}}}
		sets.Plain = append(sets.Plain, &nw.Item{Form: set})
	}
	parts := must(nw.NewCompareServiceClient(conn).Matrix(ctx, &nw.MatrixRequest{
		Rows:    inline(sets),
		Measure: &nw.Measure{Name: nw.MeasureName_MEASURE_NAME_JACCARD},
	}))
	count, total := 0, 0.0
	for part, err := parts.Recv(); err != io.EOF; part, err = parts.Recv() {
		for _, score := range must(part, err).Scores {
			count, total = count+1, total+score
		}
	}
	fmt.Printf("matrix: %d scores that total %g\n", count, total)
}

// Each goroutine stands for one of a backend's own requests. They share one stream.
func searchFromManyCallers(ctx context.Context, conn *grpc.ClientConn) {
	shared := NewMultiplexer(must(nw.NewConnectionServiceClient(conn).Multiplex(ctx)))
	replies := make(chan *nw.TaggedReply)
	for caller := 0; caller < 100; caller++ {
		request := &nw.SearchRequest{
			Collection: "go-notes",
			Query:      &nw.SearchRequest_Item{Item: &nw.Item{Form: &nw.Item_Text{Text: "lazy dog"}}},
		}
		if caller == 0 {
			request.Collection = "absent"
		}
		go func() { replies <- shared.Call(&nw.TaggedCall{Request: &nw.TaggedCall_Search{Search: request}}) }()
	}
	hits, reasons := 0, ""
	for caller := 0; caller < 100; caller++ {
		reply := <-replies
		hits += len(reply.GetSearch().GetHits())
		reasons += reply.GetFailure().GetReason()
	}
	fmt.Printf("100 calls on one stream: %d hits, and one %s\n", hits, reasons)
}

func main() {
	address := os.Getenv("NEARWISE_SERVER")
	if address == "" {
		address = "localhost:50051"
	}
	conn := must(grpc.Dial(address, grpc.WithInsecure()))
	defer conn.Close()
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	if key := os.Getenv("NEARWISE_API_KEY"); key != "" {
		ctx = metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+key)
	}

	findDuplicates(ctx, conn)
	compareDistributions(ctx, conn)
	measureRoads(ctx, conn)
	streamMatrix(ctx, conn)
	searchFromManyCallers(ctx, conn)
}
