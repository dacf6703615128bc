package readygate

import (
	"context"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/propagation"
	"go.opentelemetry.io/otel/trace"
	"google.golang.org/grpc/metadata"
)

// traceHeaders carries the trace context of ctx, by the application's own propagator.
func traceHeaders(ctx context.Context) metadata.MD {
	carrier := propagation.MapCarrier{}
	otel.GetTextMapPropagator().Inject(ctx, carrier)
	return metadata.New(carrier)
}

// linkToCause makes one short span, which leads from the replica's trace to that of the transition which opened its gate.
func linkToCause(ctx context.Context, contract string, verdict Verdict) {
	traceID, _ := trace.TraceIDFromHex(verdict.TraceID)
	spanID, _ := trace.SpanIDFromHex(verdict.SpanID)
	cause := trace.NewSpanContext(trace.SpanContextConfig{TraceID: traceID, SpanID: spanID, TraceFlags: trace.FlagsSampled, Remote: true})
	if !cause.IsValid() {
		return
	}
	_, span := otel.Tracer("readygate").Start(ctx, "readygate activation",
		trace.WithLinks(trace.Link{SpanContext: cause}), trace.WithAttributes(attribute.String("readygate.contract", contract)))
	span.End()
}
