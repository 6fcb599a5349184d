/**
 * Routes commands, pipelines, transactions and subscriptions to the shards.
 */
@NullMarked
package io.github.shardedredis.connection;

import org.jspecify.annotations.NullMarked;
