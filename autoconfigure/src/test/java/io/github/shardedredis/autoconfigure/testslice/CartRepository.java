package io.github.shardedredis.autoconfigure.testslice;

import org.springframework.data.repository.CrudRepository;

interface CartRepository extends CrudRepository<Cart, String> {

}
