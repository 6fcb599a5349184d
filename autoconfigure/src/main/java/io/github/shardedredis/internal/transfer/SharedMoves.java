package io.github.shardedredis.internal.transfer;

import java.nio.ByteBuffer;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

import io.github.shardedredis.internal.shard.ShardClient;
import io.github.shardedredis.internal.threads.Turns;

/**
 * Lets all who need one key share one move. A long one runs in the background, so that it
 * goes on when its callers stop waiting.
 */
final class SharedMoves {

	private static final int THREADS = 2;

	private static final int MAX_QUEUED = 1024;

	private final Map<ByteBuffer, CompletableFuture<Long>> running = new ConcurrentHashMap<>();

	private final Turns background;

	SharedMoves(Executor workers) {
		this.background = new Turns(workers, THREADS);
	}

	Future<Long> startOrJoin(ShardClient target, byte[] key, boolean large, Supplier<Long> work) {
		ByteBuffer name = ByteBuffer.wrap(key);
		CompletableFuture<Long> move = new CompletableFuture<>();
		CompletableFuture<Long> earlier = this.running.putIfAbsent(name, move);
		if (earlier != null) {
			return earlier;
		}
		try {
			return move.completeAsync(() -> {
				try {
					return work.get();
				}
				finally {
					this.running.remove(name);
				}
			}, large ? this::queue : Runnable::run);
		}
		catch (RejectedExecutionException ex) {
			this.running.remove(name);
			move.completeExceptionally(target.notSent(ex));
			return move;
		}
	}

	private void queue(Runnable move) {
		if (this.background.waiting() >= MAX_QUEUED) {
			throw new RejectedExecutionException(MAX_QUEUED + " large keys are waiting to move");
		}
		this.background.execute(move);
	}

}
