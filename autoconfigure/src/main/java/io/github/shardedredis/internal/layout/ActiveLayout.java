package io.github.shardedredis.internal.layout;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;

import org.jspecify.annotations.Nullable;

import io.github.shardedredis.internal.session.ShardSession;
import io.github.shardedredis.internal.shard.StaleRouteException;
import io.github.shardedredis.internal.transfer.KeyMover;

/**
 * A layout in use, with a session to each node. Once it is replaced, those sessions throw
 * {@link StaleRouteException}.
 */
public final class ActiveLayout {

	private final Layout layout;

	private final Map<String, ShardSession> sessions;

	private final @Nullable Supplier<RuntimeException> refusal;

	private final KeyMover mover;

	private final CompletableFuture<Void> replaced = new CompletableFuture<>();

	private final Map<Class<?>, Object> attachments = new ConcurrentHashMap<>();

	ActiveLayout(Layout layout, Map<String, ShardSession> sessions, @Nullable Supplier<RuntimeException> refusal,
			KeyMover mover) {
		this.layout = layout;
		this.sessions = sessions;
		this.refusal = refusal;
		this.mover = mover;
	}

	public Layout layout() {
		return this.layout;
	}

	/** Returns why nothing may be served, if that is so. */
	public @Nullable RuntimeException refusal() {
		return (this.refusal != null) ? this.refusal.get() : null;
	}

	/** Callers and the sweep share it, so that a large key is copied once. */
	public KeyMover mover() {
		return this.mover;
	}

	/**
	 * Returns state that holds under this layout alone, and makes it at the first call.
	 * It lasts as long as any caller has the layout, also after that is replaced.
	 */
	public <T> T attachment(Class<T> type, Function<ActiveLayout, T> maker) {
		Object known = this.attachments.get(type);
		return type.cast((known != null) ? known : this.attachments.computeIfAbsent(type, (same) -> maker.apply(this)));
	}

	/** Returns the session of any configured node, whether or not it holds keys. */
	public ShardSession session(String name) {
		ShardSession session = this.sessions.get(name);
		if (session == null) {
			this.layout.requireNotLost(name);
			throw new IllegalArgumentException(
					"There is no shard '" + name + "'. The shards are " + this.sessions.keySet());
		}
		return session;
	}

	/** Returns the session of a key's owner; during a reshard, of its new one. */
	public ShardSession owner(byte[] key) {
		return session(this.layout.requireNotLost(this.layout.owner(key)));
	}

	/** Returns the sessions of the shards that can hold keys, in name order. */
	public List<ShardSession> members() {
		return this.layout.live().stream().map(this::session).toList();
	}

	/** Returns the same sessions by name. */
	public Map<String, ShardSession> membersByName() {
		return members().stream().collect(Collectors.toMap(ShardSession::name, Function.identity()));
	}

	public CompletableFuture<Void> replaced() {
		return this.replaced;
	}

	@Nullable Supplier<RuntimeException> refusals() {
		return this.refusal;
	}

	Map<String, ShardSession> sessions() {
		return this.sessions;
	}

	void replaceBy(ActiveLayout next) {
		this.sessions.forEach((name, session) -> {
			if (next.sessions.get(name) != session) {
				session.retire();
			}
		});
		this.replaced.complete(null);
	}

}
