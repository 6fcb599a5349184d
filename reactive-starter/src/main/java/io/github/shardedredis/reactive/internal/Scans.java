package io.github.shardedredis.reactive.internal;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Function;

import io.lettuce.core.RedisException;
import io.lettuce.core.ScanArgs;
import io.lettuce.core.ScanCursor;
import io.lettuce.core.ValueScanCursor;
import io.lettuce.core.api.reactive.RedisReactiveCommands;
import org.reactivestreams.Publisher;
import org.springframework.data.redis.connection.ReactiveRedisConnection.CommandResponse;
import org.springframework.data.redis.connection.ReactiveRedisConnection.KeyScanCommand;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.data.redis.connection.zset.Tuple;
import org.springframework.data.redis.core.ScanOptions;
import org.springframework.data.redis.util.ByteUtils;
import org.springframework.util.Assert;
import reactor.core.publisher.Flux;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/**
 * Scans that read a page only when there is demand for it. Lettuce's own read 256 ahead.
 */
record Scans(RedisReactiveCommands<ByteBuffer, ByteBuffer> commands, RedisConnectionFactory blocking) {

	/** Runs the blocking API's cursor over all shards, on another thread. */
	Flux<ByteBuffer> keys(Object options) {
		Assert.notNull(options, "ScanOptions must not be null");
		return Flux.fromStream(() -> this.blocking.getConnection().keyCommands().scan((ScanOptions) options).stream())
			.map(ByteBuffer::wrap)
			.subscribeOn(Schedulers.boundedElastic());
	}

	Flux<?> fields(Object scans) {
		return each(scans, this.commands::hscan, (page) -> page.getMap().entrySet());
	}

	Flux<?> members(Object scans) {
		return each(scans, this.commands::sscan, ValueScanCursor::getValues);
	}

	Flux<?> scores(Object scans) {
		return each(scans, this.commands::zscan,
				(page) -> page.getValues()
					.stream()
					.map((member) -> Tuple.of(ByteUtils.getBytes(member.getValue()), member.getScore()))
					.toList());
	}

	private static <P extends ScanCursor> Flux<?> each(Object scans, Pages<P> pages, Function<P, Iterable<?>> items) {
		return Flux.from((Publisher<?>) scans).cast(KeyScanCommand.class).map((scan) -> {
			ByteBuffer key = scan.getKey();
			Assert.notNull(key, "Key must not be null");
			ScanArgs arguments = arguments(scan.getOptions());
			return new CommandResponse<>(scan,
					pages.read(key, ScanCursor.INITIAL, arguments)
						.expand((page) -> page.isFinished() ? Mono.empty() : pages.read(key, page, arguments))
						.concatMapIterable(items, 1)
						.onErrorMap(RedisException.class, LettuceReplies::translate));
		});
	}

	private static ScanArgs arguments(ScanOptions options) {
		ScanArgs arguments = new ScanArgs();
		Optional.ofNullable(options.getBytePattern()).ifPresent(arguments::match);
		Optional.ofNullable(options.getCount()).ifPresent(arguments::limit);
		return arguments;
	}

	@FunctionalInterface
	private interface Pages<P> {

		Mono<P> read(ByteBuffer key, ScanCursor after, ScanArgs arguments);

	}

}
