package io.github.shardedredis.shard.internal;

import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.ReentrantLock;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import org.jspecify.annotations.Nullable;
import redis.clients.jedis.JedisClientConfig;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisConnectionException;
import redis.clients.jedis.exceptions.JedisException;
import redis.clients.jedis.util.IOUtils;

import io.github.shardedredis.shard.ShardAddress;

/**
 * Asks Sentinels where the master is. While none answers, the last master stays in use
 * for as long as it calls itself one.
 */
final class SentinelLocator implements Locator {

	private final ShardAddress.Sentinel group;

	private final JedisClientConfig masterConfig;

	private final ReentrantLock lock = new ReentrantLock();

	@GuardedBy("lock")
	private int preferred;

	private volatile @Nullable Wire sentinel;

	private volatile ShardAddress.@Nullable Server master;

	private volatile @Nullable String failure;

	SentinelLocator(ShardAddress.Sentinel group, JedisClientConfig masterConfig) {
		this.group = group;
		this.masterConfig = masterConfig;
	}

	@Override
	public List<InetSocketAddress> locate() {
		// Only the first round of asking is waited for. Later, the last outcome will do.
		if (this.master == null && this.failure == null) {
			this.lock.lock();
		}
		else if (!this.lock.tryLock()) {
			return Locator.resolve(lastMaster(), this.masterConfig);
		}
		try {
			return Locator.resolve(askInTurn(), this.masterConfig);
		}
		finally {
			this.lock.unlock();
		}
	}

	@GuardedBy("lock")
	private ShardAddress.Server askInTurn() {
		List<String> failures = new ArrayList<>();
		for (int tried = 0; tried < this.group.sentinels().size(); tried++) {
			ShardAddress.Server address = this.group.sentinels().get(this.preferred);
			try {
				ShardAddress.Server answer = ask(address);
				this.master = answer;
				return answer;
			}
			catch (JedisException ex) {
				failures.add(address + ": " + ShardClient.describe(ex));
				close();
				this.preferred = (this.preferred + 1) % this.group.sentinels().size();
			}
		}
		this.failure = failures.toString();
		return lastMaster();
	}

	private ShardAddress.Server lastMaster() {
		ShardAddress.Server known = this.master;
		if (known == null) {
			throw new JedisConnectionException("no Sentinel names its master " + this.failure);
		}
		return known;
	}

	private ShardAddress.Server ask(ShardAddress.Server address) {
		Wire wire = this.sentinel;
		if (wire == null || !wire.isUsable()) {
			close();
			wire = Locator.connect(Locator.resolve(address, this.group.clientConfig()), this.group.clientConfig());
			this.sentinel = wire;
		}
		List<byte[]> answer = Replies.byteList(
				wire.call(Commands.of(Protocol.Command.SENTINEL, "GET-MASTER-ADDR-BY-NAME", this.group.master())));
		if (answer.isEmpty()) {
			throw new JedisException("it monitors no master named '" + this.group.master() + "'");
		}
		return new ShardAddress.Server(Replies.text(answer.get(0)), (int) Replies.number(answer.get(1)));
	}

	@Override
	public void verify(Wire wire) {
		String role = Replies.text(Replies.list(wire.call(Commands.of(Protocol.Command.ROLE))).get(0));
		if (!role.equals("master")) {
			throw new JedisConnectionException("the Sentinels name " + wire.remote() + ", which is not a master now");
		}
	}

	@Override
	public void close() {
		IOUtils.closeQuietly(this.sentinel);
		this.sentinel = null;
	}

}
