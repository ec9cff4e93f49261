# A user's project, which builds one example with each library.
cmake_minimum_required(VERSION 3.16)
project(user C)

find_package(cornerturn REQUIRED)
# Two parts of one project may both ask for it.
find_package(cornerturn ${cornerturn_VERSION} EXACT REQUIRED)

add_executable(shared ../../../examples/dense.c)
target_link_libraries(shared PRIVATE cornerturn::cornerturn)

add_executable(static ../../../examples/dense.c)
target_link_libraries(static PRIVATE cornerturn::static)
