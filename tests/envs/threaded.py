"""A run that is large enough to use threads. As a script, it repeats the run in workers."""

import hashlib
import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from fool_env import Batch, Rules
from fool_env.envs.vector import RoundFoolVectorEnv

SIZE = 2051


def digest(threads):
    batch, total = Batch(Rules(3), SIZE, 0, threads=threads), hashlib.sha256()
    envs = RoundFoolVectorEnv(SIZE, opponents=["random", "greedy"], threads=threads)
    batch.reset()
    envs.reset(seed=0)
    for _ in range(25):
        arrays = batch.step(batch.random_actions()) + envs.step(envs.action_masks().argmax(1))[:3]
        for array in arrays:
            total.update(array)
    return total.hexdigest()


if __name__ == "__main__":
    print("parent", digest(3))  # The threads exist before the fork.
    for method in sorted({"fork", "spawn"}.intersection(multiprocessing.get_all_start_methods())):
        with ProcessPoolExecutor(1, multiprocessing.get_context(method)) as pool:
            print(method, pool.submit(digest, 3).result())
